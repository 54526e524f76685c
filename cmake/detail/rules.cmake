include_guard(GLOBAL)

# Rules run in the folder `work` and use short relative names. NVIDIA's tools then never see odd
# characters of the build path, nor record it in their output.
#
# _fatbin_add_step(<step> <file in work> <comment> [DEPFILE] COMMAND <word>... DEPENDS <file>...)
# adds a rule that runs `fatbin step <step>`.
function(_fatbin_add_step step output comment)
  cmake_parse_arguments(PARSE_ARGV 3 rule "DEPFILE" "" "COMMAND;DEPENDS")
  set(depfile "")
  if(rule_DEPFILE)
    set(depfile DEPFILE "${work}/${output}.d")
    list(APPEND rule_DEPENDS ${generated_headers})
  endif()
  # Make would run a rule for ever whose output stays older than its input.
  if(CMAKE_GENERATOR MATCHES "Ninja")
    list(APPEND rule_COMMAND --keep-unchanged)
  endif()
  add_custom_command(
    OUTPUT "${work}/${output}"
    COMMAND "${tool}" step ${step} -o "${output}" ${rule_COMMAND}
    DEPENDS "${tool}" ${rule_DEPENDS} ${depfile}
    WORKING_DIRECTORY "${work}"
    COMMENT "${name}: ${comment}"
    VERBATIM
  )
endfunction()

# A generator expression for the list that a keyword was given. The tool takes it as one word.
function(_fatbin_keyword_list keyword out_expression)
  set(
    ${out_expression}
    "$<TARGET_GENEX_EVAL:${name}.usage,$<TARGET_PROPERTY:${name},_FATBIN_${keyword}>>"
    PARENT_SCOPE
  )
endfunction()

# Sets the words that give a step the lists of this fatbin: `compile_options`, `ptxas_options` and
# `preprocessor_options`. Keywords become nvcc's spelling, from which each stage derives its own.
function(_fatbin_option_words)
  foreach(
    keyword
    IN
    ITEMS STANDARD INHERITED_OPTIONS COMPILE_OPTIONS WITH_CUDA WITHOUT_CUDA
  )
    _fatbin_keyword_list(${keyword} list_${keyword})
  endforeach()
  set(options "$<$<BOOL:${list_STANDARD}>:-std=c++${list_STANDARD}>")
  string(APPEND options "$<SEMICOLON>${list_INHERITED_OPTIONS}$<SEMICOLON>${list_COMPILE_OPTIONS}")
  foreach(
    pair
    IN
    ITEMS arg_DEBUG:-G arg_LINEINFO:-lineinfo arg_FAST_MATH:--use_fast_math relocatable:-rdc=true
  )
    string(REGEX MATCH "^([^:]+):(.+)$" pair "${pair}")
    if(${CMAKE_MATCH_1})
      string(PREPEND options "${CMAKE_MATCH_2}$<SEMICOLON>")
    endif()
  endforeach()
  set(compile_options "--compile-options=${options}" PARENT_SCOPE)

  _fatbin_keyword_list(PTXAS_OPTIONS options)
  set(ptxas_options "--ptxas-options=${options}" PARENT_SCOPE)

  set(
    preprocessor_options
    "--includes=$<TARGET_PROPERTY:${name}.usage,INCLUDE_DIRECTORIES>"
    "--definitions=$<TARGET_PROPERTY:${name}.usage,COMPILE_DEFINITIONS>"
    "--with-cuda=${list_WITH_CUDA}"
    "--without-cuda=${list_WITHOUT_CUDA}"
    --arch-list=fatbin_arch_list.h
    PARENT_SCOPE
  )
endfunction()

# Writes words to an options file in `work`, since hundreds of files would overflow a command line.
function(_fatbin_write_words file_name)
  list(JOIN ARGN "\"\n\"" text)
  file(GENERATE OUTPUT "${work}/${file_name}" CONTENT "\"${text}\"\n")
endfunction()

include_guard(GLOBAL)

# Rules run in the module's folder WORK and use short relative names. NVIDIA's tools then never see
# odd characters of the build path, nor record it in their output.

# The words that give a step these layers of options, and the files that they come from.
function(
  _fatbin_layer_words
  name
  layers
  preprocesses
  out_words
  out_files
)
  list(REMOVE_ITEM layers "")
  list(TRANSFORM layers APPEND .options OUTPUT_VARIABLE files)
  if(preprocesses)
    # A source's own include directories come before those of its target.
    list(REVERSE layers)
    list(TRANSFORM layers APPEND .macros)
    list(APPEND files ${layers})
  endif()
  list(TRANSFORM files PREPEND --lines= OUTPUT_VARIABLE words)
  if(files)
    list(APPEND files "$<TARGET_PROPERTY:${name},_FATBIN_OPTIONS_FILES>")
  endif()
  set(${out_words} "${words}" PARENT_SCOPE)
  set(${out_files} "${files}" PARENT_SCOPE)
endfunction()

# _fatbin_add_step(<module> <step> <file in WORK> <comment> [PREPROCESSES] [LAYERS <layer>...]
#                  COMMAND <word>... DEPENDS <file>...) adds a rule that runs `fatbin step <step>`.
function(_fatbin_add_step module step output comment)
  cmake_parse_arguments(PARSE_ARGV 4 rule "PREPROCESSES" "" "LAYERS;COMMAND;DEPENDS")
  _fatbin_get(${module} NAME WORK)
  _fatbin_get(${NAME} TOOL)
  set(words "")
  set(files "")
  if(rule_LAYERS)
    _fatbin_layer_words(${NAME} "${rule_LAYERS}" ${rule_PREPROCESSES} words files)
  endif()
  _fatbin_in_work("${WORK}" "${rule_DEPENDS};${files}" files)
  if(rule_PREPROCESSES)
    list(APPEND files DEPFILE "${WORK}/${output}.d")
  endif()
  # Make would run a rule for ever whose output stays older than its input.
  if(CMAKE_GENERATOR MATCHES "Ninja")
    list(APPEND words --keep-unchanged)
  endif()
  add_custom_command(
    OUTPUT "${WORK}/${output}"
    COMMAND "${TOOL}" step ${step} -o "${output}" ${rule_COMMAND} ${words}
    DEPENDS "${TOOL}" ${files}
    WORKING_DIRECTORY "${WORK}"
    COMMENT "${NAME}: ${comment}"
    VERBATIM
  )
endfunction()

function(_fatbin_in_work work files out_paths)
  set(paths "")
  foreach(file IN LISTS files)
    if(file MATCHES "^[A-Za-z0-9_][^/]*$")
      set(file "${work}/${file}")
    endif()
    list(APPEND paths "${file}")
  endforeach()
  set(${out_paths} "${paths}" PARENT_SCOPE)
endfunction()

# Writes words to a file in WORK, since hundreds of files would overflow a command line.
function(_fatbin_write_words module file_name words)
  list(JOIN words "\n" text)
  _fatbin_write_lines(${module} ${file_name} "${text}")
endfunction()

function(_fatbin_add_rules module)
  _fatbin_get(${module} NAME WORK OUTPUT UNITS)
  _fatbin_get(${NAME} SHAPE LAYERS HAS_PREPROCESSOR ARCH_LIST SOURCE_RECORDS)
  _fatbin_make_folder("${WORK}")
  foreach(layer IN LISTS LAYERS ITEMS all)
    _fatbin_write_layer(${module} ${layer})
  endforeach()
  if(HAS_PREPROCESSOR)
    # A file and not an option, so that a change of it concerns only the sources that read it.
    _fatbin_render(arch_list.h.in text ARCH_LIST ${ARCH_LIST})
    _fatbin_write_lines(${module} fatbin_arch_list.h "${text}")
    _fatbin_show_to_editors(${module})
  endif()
  foreach(unit IN LISTS UNITS)
    _fatbin_compile_unit(${unit})
  endforeach()

  if(SHAPE STREQUAL "single")
    _fatbin_pack_source(${module} ${SOURCE_RECORDS} "${OUTPUT}")
  elseif(SHAPE STREQUAL "linked")
    _fatbin_link_module(${module})
  elseif(SHAPE STREQUAL "parts")
    _fatbin_join_parts(${module})
  elseif(SHAPE STREQUAL "packed")
    _fatbin_pack_finished_images(${module})
  else()
    _fatbin_repack(${module})
  endif()
endfunction()

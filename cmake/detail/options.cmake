include_guard(GLOBAL)

# Definitions and options reach the steps through files, one word to a line, so that they fit no
# command line and no shell sees them. A unit has layers of them: "all" for the whole fatbin, then
# any for its source. A layer is two files: <layer>.macros for a preprocessor, and <layer>.options
# for every stage. Their text is gathered at the end of the project, when every target is known.

function(_fatbin_write_lines module file_name text)
  _fatbin_get(${module} NAME WORK)
  _fatbin_get(${NAME} FOLDER)
  _fatbin_get(${FOLDER} ONCE)
  file(
    GENERATE OUTPUT "${WORK}/${file_name}"
    CONTENT "${text}\n"
    CONDITION "${ONCE}"
    TARGET ${NAME}
  )
endfunction()

function(_fatbin_write_layer module layer)
  _fatbin_get(${module} NAME)
  _fatbin_get(${NAME} HAS_PREPROCESSOR)
  string(MAKE_C_IDENTIFIER "${layer}" key)
  _fatbin_refer(${NAME} OPTIONS_${key} options)
  _fatbin_write_lines(${module} ${layer}.options "${options}")
  if(HAS_PREPROCESSOR)
    _fatbin_refer(${NAME} MACROS_${key} macros)
    _fatbin_write_lines(${module} ${layer}.macros "${macros}")
  endif()
endfunction()

# The option for `standard`, or for the toolkit's newest if it lacks that.
function(_fatbin_standard_option name standard out_option)
  _fatbin_get(${name} CALL TOOLKIT)
  _fatbin_get("${TOOLKIT}" STANDARDS VERSION)
  _fatbin_get_target(${name} CUDA_STANDARD CUDA_STANDARD_REQUIRED)
  if(STANDARDS AND NOT standard IN_LIST STANDARDS)
    if(CUDA_STANDARD_REQUIRED AND standard STREQUAL CUDA_STANDARD)
      _fatbin_fail("${CALL}" "CUDA ${VERSION} has no C++${standard}, which CUDA_STANDARD requires.")
    endif()
    list(GET STANDARDS -1 standard)
  endif()
  set(${out_option} -std=c++${standard} PARENT_SCOPE)
endfunction()

# An expression for the option of the standard that CMake would pick, or nothing for nvcc's own.
function(_fatbin_standard name features out_option)
  _fatbin_get(${name} FOLDER)
  _fatbin_get(${FOLDER} CUDA_LANGUAGE)
  _fatbin_get_target(${name} CUDA_STANDARD CXX_STANDARD)
  set(standard "${CUDA_STANDARD}")
  set(languages "cuda")
  if(standard STREQUAL "")
    set(languages "(cuda|cxx)")
    # Without the CUDA language, an old standard for the host code is no wish for the kernels.
    if(CUDA_LANGUAGE OR NOT CXX_STANDARD MATCHES "^(98|11|14)$")
      set(standard "${CXX_STANDARD}")
    endif()
  endif()
  string(REPLACE 98 03 standard "${standard}")
  set(option "")
  if(NOT standard STREQUAL "")
    _fatbin_standard_option(${name} ${standard} option)
  endif()

  # A feature may stand under a condition.
  _fatbin_decide_for_cuda("${features}" features)
  _fatbin_provide(${name} FEATURES "${features}")
  _fatbin_refer(${name} FEATURES evaluated)
  string(REGEX MATCHALL "${languages}_std_[0-8][0-9]" levels "${features}")
  list(TRANSFORM levels REPLACE "^.*_" "")
  list(REMOVE_DUPLICATES levels)
  list(SORT levels)
  foreach(level IN LISTS levels)
    if(level GREATER standard OR (standard STREQUAL "" AND level GREATER_EQUAL 17))
      _fatbin_standard_option(${name} ${level} higher)
      set(is_asked "$<BOOL:$<FILTER:${evaluated},INCLUDE,${languages}_std_${level}>>")
      set(option "$<IF:${is_asked},${higher},${option}>")
    endif()
  endforeach()
  set(${out_option} "${option}" PARENT_SCOPE)
endfunction()

# Collects the fields of the libraries that have usage requirements into the record <name>/linked.
function(_fatbin_gather_usage name findings)
  _fatbin_get_target(${name} NO_SYSTEM_FROM_IMPORTED)
  set(
    fields
    OPTIONS
    FEATURES
    INCLUDES_BY_LANGUAGE
    DEFINITIONS_BY_LANGUAGE
    SYSTEM_INCLUDES
  )
  list(FILTER findings INCLUDE REGEX "^usage\\|")
  if(NOT findings)
    return()
  endif()
  foreach(field IN LISTS fields)
    set(values "")
    foreach(finding IN LISTS findings)
      string(REPLACE "|" ";" parts "${finding}")
      list(POP_FRONT parts tag condition node)
      _fatbin_get(${node} ${field} IMPORTED)
      _fatbin_get(${condition} EXPRESSION)
      if(field STREQUAL "SYSTEM_INCLUDES" AND IMPORTED AND NO_SYSTEM_FROM_IMPORTED)
        continue()
      elseif(EXPRESSION AND NOT "${${field}}" STREQUAL "")
        list(APPEND values "$<${EXPRESSION}:${${field}}>")
      elseif(NOT "${${field}}" STREQUAL "")
        list(APPEND values "${${field}}")
      endif()
    endforeach()
    _fatbin_define(${name}/linked ${field} "${values}")
  endforeach()
endfunction()

# Without the CUDA language, a folder's options are the host's, apart from those that say otherwise.
function(_fatbin_folder_options name out_options)
  _fatbin_get(${name} FOLDER FOLDER_OPTIONS COMPILER)
  _fatbin_get(${FOLDER} CUDA_LANGUAGE)
  if(CUDA_LANGUAGE AND COMPILER STREQUAL "nvcc")
    set(${out_options} "${FOLDER_OPTIONS}" PARENT_SCOPE)
    return()
  endif()
  string(REGEX REPLACE "(^|[;:])-([DU]);" "\\1-\\2" items "${FOLDER_OPTIONS}")
  _fatbin_whole_items("${items}" items)
  set(macro "^(SHELL:)?-[DU].")
  set(for_cuda "\\$<COMPILE_LANG(UAGE|_AND_ID):[A-Za-z_,]*CUDA")
  set(options "")
  foreach(item IN LISTS items)
    if(item MATCHES "${macro}" OR (COMPILER STREQUAL "nvcc" AND item MATCHES "${for_cuda}"))
      list(APPEND options "${item}")
    elseif(item MATCHES "^\\$<.*-[DU].*>$")
      list(APPEND options "$<FILTER:$<1:${item}>,INCLUDE,${macro}>")
    endif()
  endforeach()
  set(${out_options} "${options}" PARENT_SCOPE)
endfunction()

# An expression for a usage requirement of the fatbin and all that it links, as CMake evaluates it.
function(_fatbin_requirement name property out_expression)
  _fatbin_get(${name} FOLDER_LIBRARIES)
  set(targets ${name} ${FOLDER_LIBRARIES})
  list(TRANSFORM targets REPLACE ".+" "$<TARGET_PROPERTY:\\0,INTERFACE_${property}>")
  set(${out_expression} "${targets}" PARENT_SCOPE)
endfunction()

# In nvcc's spelling, and in CMake's order. The keyword comes last, and so has the last word.
function(_fatbin_compile_options name out_options)
  _fatbin_get(
    ${name}
    FOLDER
    COMPILER
    DEBUG
    LINEINFO
    FAST_MATH
  )
  _fatbin_get(${FOLDER} CUDA_LANGUAGE)
  _fatbin_get(${name}/linked OPTIONS FEATURES)
  _fatbin_get_target(${name} COMPILE_OPTIONS COMPILE_FLAGS COMPILE_FEATURES)
  _fatbin_get_target(${name} CUDA_SEPARABLE_COMPILATION COMPILE_WARNING_AS_ERROR)

  set(options "")
  set(
    switches
    DEBUG
    LINEINFO
    FAST_MATH
    CUDA_SEPARABLE_COMPILATION
    COMPILE_WARNING_AS_ERROR
  )
  set(
    spellings
    -G
    -lineinfo
    --use_fast_math
    -rdc=true
    -Werror=all-warnings
  )
  foreach(switch spelling IN ZIP_LISTS switches spellings)
    if(${switch})
      list(APPEND options ${spelling})
    endif()
  endforeach()

  set(field MACROS)
  if(COMPILER STREQUAL "nvcc")
    set(field FLAGS)
  endif()
  _fatbin_last_flags(${FOLDER} last_flags)
  _fatbin_get(${last_flags} CONFIGS)
  foreach(config IN LISTS CONFIGS)
    _fatbin_get(${last_flags} ${field}${config})
    _fatbin_provide(${name} FLAGS${config} "${${field}${config}}")
  endforeach()
  set(config "$<MAKE_C_IDENTIFIER:_$<UPPER_CASE:$<CONFIG>>>")
  set(flags "$<TARGET_PROPERTY:${name},_FATBIN_FLAGS${config}>")

  # CMake passes no option for nvcc's usual standard, so the flags overrule only that one.
  _fatbin_standard(${name} "${COMPILE_FEATURES};${FEATURES}" standard)
  if(standard)
    set(flags "$<FILTER:${standard},INCLUDE,17>;${flags};$<FILTER:${standard},EXCLUDE,17>")
  endif()
  list(APPEND options "${flags}")
  _fatbin_folder_options(${name} folder_options)
  if(CUDA_LANGUAGE)
    _fatbin_requirement(${name} COMPILE_OPTIONS OPTIONS)
  endif()
  _fatbin_decide_for_cuda("${folder_options};${COMPILE_OPTIONS};${OPTIONS}" of_targets)
  _fatbin_provide(${name} TARGET_OPTIONS "${of_targets}")
  _fatbin_refer(${name} TARGET_OPTIONS of_targets)
  if(CUDA_LANGUAGE)
    set(of_targets "$<REMOVE_DUPLICATES:${of_targets}>")
  endif()
  list(APPEND options "SHELL:${COMPILE_FLAGS};${of_targets}")
  _fatbin_get(${name} COMPILE_OPTIONS)
  _fatbin_decide_for_cuda("${options};${COMPILE_OPTIONS}" options)
  set(${out_options} "${options}" PARENT_SCOPE)
endfunction()

# The options files that can be seen now. A preprocessor's step reports any others as it runs.
function(_fatbin_options_files options out_files)
  string(REGEX MATCHALL "-(optf|options-file)[ =;][^;<>]+" named "${options}")
  list(FILTER named EXCLUDE REGEX "^-(optf|options-file)$")
  list(TRANSFORM named REPLACE "^-(optf|options-file)[ =]" "")
  string(REPLACE "," ";" named "${named}")
  set(files "")
  foreach(file IN LISTS named)
    if(IS_ABSOLUTE "${file}")
      _fatbin_get_source("${file}" GENERATED)
      if(GENERATED OR EXISTS "${file}")
        list(APPEND files "${file}")
      endif()
    endif()
  endforeach()
  set(${out_files} "${files}" PARENT_SCOPE)
endfunction()

# CMake evaluates the libraries' lists for a language that is enabled. Where that is not CUDA, the
# entries that depend on the language are added as CUDA has them, and a step drops the others.
function(_fatbin_gather_macros name)
  _fatbin_get(${name} FOLDER)
  _fatbin_get(
    ${FOLDER}
    INCLUDES
    DEFINITIONS
    STANDARD_INCLUDES
    IMPLICIT_INCLUDES
    CUDA_LANGUAGE
  )
  _fatbin_get(${name}/linked INCLUDES_BY_LANGUAGE DEFINITIONS_BY_LANGUAGE SYSTEM_INCLUDES)
  _fatbin_get_target(${name} INCLUDE_DIRECTORIES COMPILE_DEFINITIONS BINARY_DIR _FATBIN_BUILDER)
  if(CUDA_LANGUAGE)
    set(INCLUDES_BY_LANGUAGE "")
    set(DEFINITIONS_BY_LANGUAGE "")
  endif()
  _fatbin_requirement(${name} INCLUDE_DIRECTORIES linked)
  set(includes "${INCLUDES};${INCLUDE_DIRECTORIES};${linked}")
  _fatbin_decide_for_cuda("${includes};${INCLUDES_BY_LANGUAGE};${STANDARD_INCLUDES}" includes)
  _fatbin_requirement(${name} COMPILE_DEFINITIONS linked)
  set(definitions "${DEFINITIONS};${COMPILE_DEFINITIONS};${linked}")
  _fatbin_decide_for_cuda("${definitions};${DEFINITIONS_BY_LANGUAGE}" definitions)
  _fatbin_requirement(${name} SYSTEM_INCLUDE_DIRECTORIES linked)
  set(system "${SYSTEM_INCLUDES};${STANDARD_INCLUDES};${linked}")
  _fatbin_decide_for_cuda("${system}" system)
  set(as_evaluated "${INCLUDES_BY_LANGUAGE};${DEFINITIONS_BY_LANGUAGE}")
  _fatbin_decide_for_cuda("${as_evaluated}" with_cuda)
  _fatbin_provide(${name} INCLUDES "${includes}")
  _fatbin_provide(${name} DEFINITIONS "${definitions}")

  set(text "--includes=${includes}\n--definitions=${definitions}\n")
  string(APPEND text "--system-includes=${system}\n--implicit-includes=${IMPLICIT_INCLUDES}\n")
  string(APPEND text "--with-cuda=${with_cuda}\n--without-cuda=${as_evaluated}")
  if(CMAKE_GENERATOR MATCHES "Makefiles")
    set(known_headers "${BINARY_DIR}/CMakeFiles/${_FATBIN_BUILDER}.dir/compiler_depend.internal")
    string(APPEND text "\n--known-headers=${known_headers}")
  endif()
  _fatbin_provide(${name} MACROS_all "${text}")
endfunction()

function(_fatbin_gather_options name findings)
  _fatbin_get(
    ${name}
    TOOLKIT
    FOLDER
    HOST_OPTIONS
    UNSIGNED_TYPES
    RELOCATABLE_CODE
  )
  _fatbin_get(${name} HAS_PREPROCESSOR LAYERS LTO)
  _fatbin_get("${TOOLKIT}" NVCC ROOT)
  _fatbin_last_flags(${FOLDER} last_flags)
  _fatbin_get(${last_flags} ALL_FLAGS)
  _fatbin_gather_usage(${name} "${findings}")
  _fatbin_compile_options(${name} options)
  _fatbin_provide(${name} OPTIONS "${options}")
  set(text "--nvcc=${NVCC}\n--toolkit=${ROOT}\n--host-options=${HOST_OPTIONS}\n")
  string(APPEND text "--unsigned=${UNSIGNED_TYPES}\n--compile-options=${options}")
  if(RELOCATABLE_CODE)
    string(APPEND text "\n--relocatable-code")
  endif()
  if(LTO)
    string(APPEND text "\n--lto")
  endif()
  _fatbin_provide(${name} OPTIONS_all "${text}")
  if(HAS_PREPROCESSOR)
    _fatbin_gather_macros(${name})
    _fatbin_get_target(${name} CUDA_COMPILER_LAUNCHER)
    _fatbin_provide(${name} LAUNCHER "${CUDA_COMPILER_LAUNCHER}")
  endif()

  _fatbin_get(${name}/linked OPTIONS)
  _fatbin_get_target(${name} _FATBIN_TARGET_OPTIONS)
  list(APPEND options "${_FATBIN_TARGET_OPTIONS};${OPTIONS};${ALL_FLAGS}")
  foreach(layer IN LISTS LAYERS)
    _fatbin_get(${name}/${layer} DEFINITIONS INCLUDES OPTIONS)
    string(MAKE_C_IDENTIFIER "${layer}" key)
    _fatbin_decide_for_cuda("--includes=${INCLUDES}\n--definitions=${DEFINITIONS}" text)
    _fatbin_provide(${name} MACROS_${key} "${text}")
    _fatbin_decide_for_cuda("--compile-options=${OPTIONS}" text)
    _fatbin_provide(${name} OPTIONS_${key} "${text}")
    list(APPEND options "${OPTIONS}")
  endforeach()
  _fatbin_refuse_late_architectures(${name} "${options}")
  _fatbin_options_files("${options}" files)
  _fatbin_provide(${name} OPTIONS_FILES "${files}")
endfunction()

include_guard(GLOBAL)

# What holds for all fatbins of a folder, as it is at the end of that folder.

# The language whose compiler builds the host code that shares structures with the kernels.
function(_fatbin_host_language out_language)
  set(language "")
  if(CMAKE_CXX_COMPILER_LOADED)
    set(language CXX)
  elseif(CMAKE_C_COMPILER_LOADED)
    set(language C)
  endif()
  set(${out_language} "${language}" PARENT_SCOPE)
endfunction()

# A variable as it is now for a folder. One of the cache may change after the end of that folder.
function(_fatbin_folder_variable folder variable out_value)
  _fatbin_get(${folder} PATH)
  get_directory_property(value DIRECTORY "${PATH}" DEFINITION ${variable})
  set(${out_value} "${value}" PARENT_SCOPE)
endfunction()

function(_fatbin_flags_in folder variable out_words)
  _fatbin_folder_variable(${folder} ${variable} flags)
  separate_arguments(words NATIVE_COMMAND "${flags}")
  set(${out_words} "${words}" PARENT_SCOPE)
endfunction()

function(_fatbin_macros_among words out_macros)
  string(REGEX REPLACE "(^|;)[-/]([DU]);" "\\1-\\2" words "${words}")
  if(MSVC)
    list(TRANSFORM words REPLACE "^/" "-")
  endif()
  list(FILTER words INCLUDE REGEX "^-[DU].")
  set(${out_macros} "${words}" PARENT_SCOPE)
endfunction()

# Without the CUDA language there are no flags for the build type, so its macros are the host's.
function(_fatbin_build_type_macros folder config out_macros)
  _fatbin_get(${folder} FLAGS_LANGUAGE)
  set(macros "")
  if(FLAGS_LANGUAGE)
    _fatbin_flags_in(${folder} CMAKE_${FLAGS_LANGUAGE}_FLAGS always)
    _fatbin_flags_in(${folder} CMAKE_${FLAGS_LANGUAGE}_FLAGS_${config} words)
    list(FILTER always INCLUDE REGEX "^[-/][DU]NDEBUG(=|$)")
    _fatbin_macros_among("${always};${words}" macros)
  elseif(config MATCHES "^(RELEASE|RELWITHDEBINFO|MINSIZEREL)$")
    set(macros -DNDEBUG)
  endif()
  set(${out_macros} "${macros}" PARENT_SCOPE)
endfunction()

# The record has, for each of CONFIGS, the CUDA flags in FLAGS<config> and the macros alone, which
# any compiler takes, in MACROS<config>. ALL_FLAGS has the flags of them all.
function(_fatbin_read_flags folder record)
  _fatbin_get(${folder} LANGUAGE_ID)
  _fatbin_get_global(GENERATOR_IS_MULTI_CONFIG)
  if(GENERATOR_IS_MULTI_CONFIG)
    _fatbin_folder_variable(${folder} CMAKE_CONFIGURATION_TYPES configurations)
  else()
    _fatbin_folder_variable(${folder} CMAKE_BUILD_TYPE configurations)
  endif()
  string(TOUPPER "${configurations}" configurations)
  list(TRANSFORM configurations PREPEND _)
  if(NOT configurations)
    set(configurations _)
  endif()

  set(configs "")
  set(all_flags "")
  foreach(suffix IN LISTS configurations)
    string(SUBSTRING "${suffix}" 1 -1 config)
    set(flags "")
    if(NOT LANGUAGE_ID)
      _fatbin_build_type_macros(${folder} "${config}" flags)
    endif()
    _fatbin_flags_in(${folder} CMAKE_CUDA_FLAGS always)
    _fatbin_flags_in(${folder} CMAKE_CUDA_FLAGS${suffix} words)
    list(APPEND flags "${always};${words}")
    _fatbin_macros_among("${flags}" macros)
    string(MAKE_C_IDENTIFIER "${suffix}" suffix)
    _fatbin_define(${record} FLAGS${suffix} "${flags}" MACROS${suffix} "${macros}")
    list(APPEND configs ${suffix})
    list(APPEND all_flags "${flags}")
  endforeach()
  _fatbin_define(${record} CONFIGS "${configs}" ALL_FLAGS "${all_flags}")
endfunction()

# The record of a folder's flags at the end of the project, which is when CMake reads them. A later
# subproject may have put a build type into the cache.
function(_fatbin_last_flags folder out_record)
  _fatbin_get(${folder}/last CONFIGS)
  if(NOT CONFIGS)
    _fatbin_read_flags(${folder} ${folder}/last)
  endif()
  set(${out_record} ${folder}/last PARENT_SCOPE)
endfunction()

function(_fatbin_read_folder out_folder)
  _fatbin_count(folders number)
  set(folder folder/${number})
  _fatbin_cuda_language(id)
  _fatbin_host_language(language)
  _fatbin_define(${folder} PATH "${CMAKE_CURRENT_BINARY_DIR}" LANGUAGE_ID "${id}")
  _fatbin_define(${folder} FLAGS_LANGUAGE "${language}")
  _fatbin_read_flags(${folder} ${folder})

  _fatbin_get_folder("${CMAKE_CURRENT_BINARY_DIR}" COMPILE_DEFINITIONS)
  # CMake itself gives each target those from include_directories().
  set(includes "")
  if(CMAKE_INCLUDE_CURRENT_DIR)
    set(includes "${CMAKE_CURRENT_BINARY_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  endif()
  _fatbin_variables(standard_includes CMAKE_CUDA_STANDARD_INCLUDE_DIRECTORIES)
  _fatbin_variables(
    implicit
    CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES
    CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES
  )
  # file(GENERATE) evaluates once for each language, of which one must be picked.
  _fatbin_get_global(ENABLED_LANGUAGES)
  string(REGEX MATCH "^[^;]+" language "${ENABLED_LANGUAGES}")
  if(id)
    set(language CUDA)
  endif()
  _fatbin_define(
    ${folder}
    INCLUDES "${includes}"
    DEFINITIONS "${COMPILE_DEFINITIONS}"
    STANDARD_INCLUDES "${standard_includes}"
    IMPLICIT_INCLUDES "/usr/include;${implicit}"
    ONCE "$<COMPILE_LANGUAGE:${language}>"
  )
  set(${out_folder} ${folder} PARENT_SCOPE)
endfunction()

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

function(_fatbin_flags_in variable out_words)
  _fatbin_variables(flags ${variable})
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
function(_fatbin_build_type_macros config out_macros)
  _fatbin_host_language(language)
  if(CMAKE_CUDA_COMPILER_LOADED)
    set(language CUDA)
  endif()
  set(macros "")
  if(language)
    _fatbin_flags_in(CMAKE_${language}_FLAGS always)
    _fatbin_flags_in(CMAKE_${language}_FLAGS_${config} words)
    if(NOT language STREQUAL "CUDA")
      list(FILTER always INCLUDE REGEX "^[-/][DU]NDEBUG(=|$)")
    endif()
    _fatbin_macros_among("${always};${words}" macros)
  elseif(config MATCHES "^(RELEASE|RELWITHDEBINFO|MINSIZEREL)$")
    set(macros -DNDEBUG)
  endif()
  set(${out_macros} "${macros}" PARENT_SCOPE)
endfunction()

# The record has, for each of CONFIGS, nvcc's flags in FLAGS<config> and the macros alone, which
# any compiler takes, in MACROS<config>.
function(_fatbin_read_folder out_folder)
  _fatbin_count(folders number)
  set(folder folder/${number})
  _fatbin_uses_cuda_language(enabled)
  _fatbin_configurations(configurations)
  string(TOUPPER "${configurations}" configurations)
  list(TRANSFORM configurations PREPEND _)
  if(NOT configurations)
    set(configurations _)
  endif()

  set(configs "")
  set(all_flags "")
  foreach(suffix IN LISTS configurations)
    string(SUBSTRING "${suffix}" 1 -1 config)
    _fatbin_build_type_macros("${config}" macros)
    set(flags "${macros}")
    if(enabled OR NOT CMAKE_CUDA_COMPILER_LOADED)
      _fatbin_flags_in(CMAKE_CUDA_FLAGS always)
      _fatbin_flags_in(CMAKE_CUDA_FLAGS${suffix} words)
      if(enabled)
        set(flags "")
      endif()
      list(APPEND flags "${always};${words}")
      _fatbin_macros_among("${flags}" macros)
    endif()
    string(MAKE_C_IDENTIFIER "${suffix}" suffix)
    _fatbin_define(${folder} FLAGS${suffix} "${flags}" MACROS${suffix} "${macros}")
    list(APPEND configs ${suffix})
    list(APPEND all_flags "${flags}")
  endforeach()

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
  if(enabled)
    set(language CUDA)
  endif()
  _fatbin_define(
    ${folder}
    CONFIGS
    "${configs}"
    ALL_FLAGS
    "${all_flags}"
    INCLUDES
    "${includes}"
    DEFINITIONS
    "${COMPILE_DEFINITIONS}"
    STANDARD_INCLUDES
    "${standard_includes}"
    IMPLICIT_INCLUDES
    "/usr/include;${implicit}"
    CUDA_LANGUAGE
    ${enabled}
    ONCE
    "$<COMPILE_LANGUAGE:${language}>"
  )
  set(${out_folder} ${folder} PARENT_SCOPE)
endfunction()

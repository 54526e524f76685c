include_guard(GLOBAL)

# "/$<CONFIG>" under a multi-config generator, else nothing.
function(_fatbin_config_folder out_suffix)
  _fatbin_get_global(GENERATOR_IS_MULTI_CONFIG)
  if(GENERATOR_IS_MULTI_CONFIG)
    set(${out_suffix} "/$<CONFIG>" PARENT_SCOPE)
  else()
    set(${out_suffix} "" PARENT_SCOPE)
  endif()
endfunction()

function(_fatbin_configurations out_configurations)
  _fatbin_get_global(GENERATOR_IS_MULTI_CONFIG)
  if(GENERATOR_IS_MULTI_CONFIG)
    set(${out_configurations} "${CMAKE_CONFIGURATION_TYPES}" PARENT_SCOPE)
  elseif(CMAKE_BUILD_TYPE)
    set(${out_configurations} "${CMAKE_BUILD_TYPE}" PARENT_SCOPE)
  else()
    set(${out_configurations} "" PARENT_SCOPE)
  endif()
endfunction()

# The path for each configuration, for the commands that take no generator expressions.
function(_fatbin_expand_configs path out_paths)
  set(paths "${path}")
  if(path MATCHES "\\$<CONFIG>")
    _fatbin_configurations(configurations)
    string(REPLACE "$<CONFIG>" "" paths "${path}")
    if(configurations)
      set(paths "")
    endif()
    foreach(config IN LISTS configurations)
      string(REPLACE "$<CONFIG>" "${config}" expanded "${path}")
      list(APPEND paths "${expanded}")
    endforeach()
  endif()
  set(${out_paths} "${paths}" PARENT_SCOPE)
endfunction()

# Makefiles do not create the folders of a custom command.
function(_fatbin_make_folder folder)
  _fatbin_expand_configs("${folder}" folders)
  file(MAKE_DIRECTORY ${folders})
endfunction()

# Resolves an input as add_library does: in the source folder, else among generated files. A file
# in a build folder may come from file(GENERATE) or from a rule that is added later.
function(_fatbin_resolve_input call file out_path)
  cmake_path(ABSOLUTE_PATH file NORMALIZE OUTPUT_VARIABLE path)
  if(NOT EXISTS "${path}")
    _fatbin_get_source("${path}" GENERATED)
    if(NOT GENERATED)
      cmake_path(
        ABSOLUTE_PATH file
        BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
        NORMALIZE
        OUTPUT_VARIABLE path
      )
      _fatbin_get_source("${path}" GENERATED)
    endif()
    cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${file}" in_build_folder)
    if(NOT EXISTS "${path}" AND NOT GENERATED AND NOT in_build_folder)
      _fatbin_fail(
        "${call}"
        "'${file}' does not exist, and no rule generates it."
        "Name a result of file(GENERATE) by its absolute path."
      )
    endif()
  endif()
  set(${out_path} "${path}" PARENT_SCOPE)
endfunction()

function(_fatbin_headers_among files out_headers)
  list(FILTER files INCLUDE REGEX "\\.(cuh|h|hh|hpp|hxx|inl)$")
  set(${out_headers} "${files}" PARENT_SCOPE)
endfunction()

# _fatbin_render(<template> <out> [<KEY> <value>]...) fills in a file of templates/.
function(_fatbin_render template out_text)
  file(READ "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../templates/${template}" text)
  set(pairs "${ARGN}")
  while(pairs)
    list(POP_FRONT pairs key value)
    string(REPLACE "@${key}@" "${value}" text "${text}")
  endwhile()
  set(${out_text} "${text}" PARENT_SCOPE)
endfunction()

# Leaves a file that has this text already untouched, so that nothing is built again.
function(_fatbin_write file text)
  file(CONFIGURE OUTPUT "${file}" CONTENT "@text@" @ONLY)
endfunction()

# The file of an add_fatbin target, which may be an imported one.
function(_fatbin_file_of target out_file)
  _fatbin_get_target(${target} FATBIN_FILE HEADER_SET_fatbin)
  if(NOT FATBIN_FILE)
    # A multi-config export names the same installed file once per configuration.
    string(REGEX REPLACE "\\$<\\$<CONFIG:[^>]*>:([^>]*)>" "\\1" files "${HEADER_SET_fatbin}")
    string(REGEX MATCH "^[^;]+" FATBIN_FILE "${files}")
  endif()
  set(${out_file} "${FATBIN_FILE}" PARENT_SCOPE)
endfunction()

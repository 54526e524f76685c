include_guard(GLOBAL)

# "/$<CONFIG>" under a multi-config generator, else nothing.
function(_fatbin_config_folder out_suffix)
  get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(multi_config)
    set(${out_suffix} "/$<CONFIG>" PARENT_SCOPE)
  else()
    set(${out_suffix} "" PARENT_SCOPE)
  endif()
endfunction()

# The path for each configuration, for the commands that take no generator expressions.
function(_fatbin_expand_configs path out_paths)
  set(configs "${CMAKE_CONFIGURATION_TYPES}")
  get_property(multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(NOT multi_config)
    string(REPLACE "$<CONFIG>" "${CMAKE_BUILD_TYPE}" ${out_paths} "${path}")
    return(PROPAGATE ${out_paths})
  endif()
  set(${out_paths} "")
  foreach(config IN LISTS configs)
    string(REPLACE "$<CONFIG>" "${config}" expanded "${path}")
    list(APPEND ${out_paths} "${expanded}")
  endforeach()
  return(PROPAGATE ${out_paths})
endfunction()

# Makefiles do not create the folders of a custom command.
function(_fatbin_make_folder folder)
  _fatbin_expand_configs("${folder}" folders)
  file(MAKE_DIRECTORY ${folders})
endfunction()

# Resolves an input as add_library does: in the source folder, else among generated files.
function(_fatbin_resolve_input file out_path)
  cmake_path(ABSOLUTE_PATH file NORMALIZE OUTPUT_VARIABLE path)
  if(NOT EXISTS "${path}")
    get_source_file_property(generated "${path}" GENERATED)
    if(NOT generated)
      cmake_path(
        ABSOLUTE_PATH file
        BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
        NORMALIZE
        OUTPUT_VARIABLE path
      )
    endif()
  endif()
  set(${out_path} "${path}" PARENT_SCOPE)
endfunction()

# A file in a build folder may come from file(GENERATE) or from a rule that is added later.
function(_fatbin_require_input file path)
  if(EXISTS "${path}")
    return()
  endif()
  get_source_file_property(generated "${path}" GENERATED)
  cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${file}" in_build_folder)
  if(NOT generated AND NOT in_build_folder)
    _fatbin_fail(
      "'${file}' does not exist, and no rule generates it."
      "Name a result of file(GENERATE) by its absolute path."
    )
  endif()
endfunction()

function(_fatbin_headers_among files out_headers)
  list(FILTER files INCLUDE REGEX "\\.(cuh|h|hh|hpp|hxx|inl)$")
  set(${out_headers} "${files}" PARENT_SCOPE)
endfunction()

function(_fatbin_configure_template template output)
  configure_file(
    "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../templates/${template}"
    "${output}"
    @ONLY
    NO_SOURCE_PERMISSIONS
  )
endfunction()

# The file of an add_fatbin target, which may be an imported one.
function(_fatbin_file_of target out_file)
  get_property(file TARGET ${target} PROPERTY FATBIN_FILE)
  if(NOT file)
    # A multi-config export names the same installed file once per configuration.
    get_property(files TARGET ${target} PROPERTY HEADER_SET_fatbin)
    string(REGEX REPLACE "\\$<\\$<CONFIG:[^>]*>:([^>]*)>" "\\1" files "${files}")
    list(POP_FRONT files file)
  endif()
  set(${out_file} "${file}" PARENT_SCOPE)
endfunction()

# Messages start with the call that they are about, such as "embed_fatbin(app)".
function(_fatbin_fail call)
  list(JOIN ARGN " " text)
  message(FATAL_ERROR "${call}: ${text}")
endfunction()

# These set a variable for each property. get_property alone would unset it, and so let a user's
# cache variable show through.
function(_fatbin_get_target target)
  foreach(property IN LISTS ARGN)
    get_property(_fatbin_value TARGET "${target}" PROPERTY ${property})
    set(${property} "${_fatbin_value}" PARENT_SCOPE)
  endforeach()
endfunction()

function(_fatbin_get_folder)
  foreach(property IN LISTS ARGN)
    get_property(_fatbin_value DIRECTORY PROPERTY ${property})
    set(${property} "${_fatbin_value}" PARENT_SCOPE)
  endforeach()
endfunction()

function(_fatbin_get_global)
  foreach(property IN LISTS ARGN)
    get_property(_fatbin_value GLOBAL PROPERTY ${property})
    set(${property} "${_fatbin_value}" PARENT_SCOPE)
  endforeach()
endfunction()

# Gives 1 for the first call with this key, 2 for the second, and so on.
function(_fatbin_count key out_count)
  get_property(_fatbin_value GLOBAL PROPERTY "_FATBIN_COUNT:${key}")
  math(EXPR count "0${_fatbin_value} + 1")
  set_property(GLOBAL PROPERTY "_FATBIN_COUNT:${key}" ${count})
  set(${out_count} ${count} PARENT_SCOPE)
endfunction()

# _fatbin_variables(<out> <variable>...) gives the values of those of the user's variables that are
# set, as one list. A name like ENV{CUDACXX} is one of the environment.
function(_fatbin_variables out_values)
  set(_fatbin_values "")
  foreach(_fatbin_name IN LISTS ARGN)
    if(_fatbin_name MATCHES "^ENV{(.+)}$" AND DEFINED ${_fatbin_name})
      list(APPEND _fatbin_values "$ENV{${CMAKE_MATCH_1}}")
    elseif(DEFINED ${_fatbin_name})
      list(APPEND _fatbin_values "${${_fatbin_name}}")
    endif()
  endforeach()
  set(${out_values} "${_fatbin_values}" PARENT_SCOPE)
endfunction()

# "/$<CONFIG>" under a multi-config generator, else nothing.
function(_fatbin_config_folder out_suffix)
  get_property(is_multi_config GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  set(${out_suffix} "" PARENT_SCOPE)
  if(is_multi_config)
    set(${out_suffix} "/$<CONFIG>" PARENT_SCOPE)
  endif()
endfunction()

# The path for each configuration, for the commands that take no generator expressions. Makefiles
# do not create the folders of a custom command, so this does.
function(_fatbin_prepare_output path out_paths)
  set(paths "${path}")
  if(path MATCHES "\\$<CONFIG>")
    set(paths "")
    foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES)
      string(REPLACE "$<CONFIG>" "${config}" expanded "${path}")
      list(APPEND paths "${expanded}")
    endforeach()
  endif()
  list(TRANSFORM paths REPLACE "/[^/]*$" "" OUTPUT_VARIABLE folders)
  file(MAKE_DIRECTORY ${folders})
  set(${out_paths} "${paths}" PARENT_SCOPE)
endfunction()

# The triple of the target platform, or nothing if the tool cannot write objects for it.
function(_fatbin_target_triple out_triple)
  set(processor "${CMAKE_SYSTEM_PROCESSOR}")
  if(CMAKE_CXX_COMPILER_ARCHITECTURE_ID AND WIN32)
    set(processor "${CMAKE_CXX_COMPILER_ARCHITECTURE_ID}")
  endif()
  string(TOLOWER "${processor}-${CMAKE_SYSTEM_NAME}" triple)
  string(REGEX REPLACE "^(amd64|x64)-" "x86_64-" triple "${triple}")
  string(REGEX REPLACE "^arm64-" "aarch64-" triple "${triple}")
  if(NOT triple MATCHES "^(x86_64|aarch64)-(linux|windows)$" OR CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(triple "")
  endif()
  set(${out_triple} "${triple}" PARENT_SCOPE)
endfunction()

# The code that is compiled for the target platform and goes into users' programs.
function(_fatbin_runtime_folder out_folder)
  cmake_path(SET folder NORMALIZE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../runtime")
  set(${out_folder} "${folder}" PARENT_SCOPE)
endfunction()

# tool/plan/editors.cpp says what this folder is for.
function(_fatbin_prepare_editors)
  if(CMAKE_EXPORT_COMPILE_COMMANDS AND NOT TARGET fatbin.editors)
    add_subdirectory(
      "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/editor"
      "${CMAKE_BINARY_DIR}/CMakeFiles/fatbin-editors"
      EXCLUDE_FROM_ALL
    )
  endif()
endfunction()

# After cmake_parse_arguments, makes each keyword's variable a plain list, which may be empty.
function(_fatbin_define_arguments prefix)
  foreach(keyword IN LISTS ARGN)
    set(value "")
    if(DEFINED ${prefix}_${keyword})
      string(REPLACE "\\;" ";" value "${${prefix}_${keyword}}")
    endif()
    set(${prefix}_${keyword} "${value}" PARENT_SCOPE)
  endforeach()
endfunction()

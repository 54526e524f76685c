include_guard(GLOBAL)

# No function reads a variable that its caller set. What outlasts a call is a field of a record: of
# a fatbin, a toolkit, a unit and so on. A field is written once, and is empty until then.

# _fatbin_define(<record> <FIELD> <value> [<FIELD> <value>]...)
function(_fatbin_define record)
  foreach(at RANGE 2 ${ARGC} 2)
    math(EXPR before "${at} - 1")
    set(key "_FATBIN:${record}:${ARGV${before}}")
    get_property(taken GLOBAL PROPERTY "${key}" SET)
    if(taken)
      message(FATAL_ERROR "Fatbin has a defect: it wrote ${key} twice.")
    endif()
    set_property(GLOBAL PROPERTY "${key}" "${ARGV${at}}")
  endforeach()
endfunction()

# _fatbin_get(<record> <FIELD>...) and the readers of properties below set a variable for each name
# given. get_property alone would unset it, and so let a user's cache variable show through.
function(_fatbin_get record)
  foreach(field IN LISTS ARGN)
    get_property(_fatbin_value GLOBAL PROPERTY "_FATBIN:${record}:${field}")
    set(${field} "${_fatbin_value}" PARENT_SCOPE)
  endforeach()
endfunction()

function(_fatbin_get_target target)
  foreach(property IN LISTS ARGN)
    get_property(_fatbin_value TARGET "${target}" PROPERTY ${property})
    set(${property} "${_fatbin_value}" PARENT_SCOPE)
  endforeach()
endfunction()

function(_fatbin_get_source file)
  foreach(property IN LISTS ARGN)
    get_property(_fatbin_value SOURCE "${file}" PROPERTY ${property})
    set(${property} "${_fatbin_value}" PARENT_SCOPE)
  endforeach()
endfunction()

function(_fatbin_get_folder folder)
  foreach(property IN LISTS ARGN)
    get_property(_fatbin_value DIRECTORY "${folder}" PROPERTY ${property})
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

# Has `function` called with the list of all such items when CMake has read `folder`.
function(_fatbin_defer folder function item)
  get_property(folder DIRECTORY "${folder}" PROPERTY BINARY_DIR)
  get_property(waiting GLOBAL PROPERTY "_FATBIN_QUEUE:${folder}:${function}" SET)
  set_property(GLOBAL APPEND PROPERTY "_FATBIN_QUEUE:${folder}:${function}" "${item}")
  if(NOT waiting)
    cmake_language(
      EVAL CODE
        "cmake_language(DEFER DIRECTORY [==[${folder}]==] CALL _fatbin_catch_up ${function})"
    )
  endif()
endfunction()

# Makes the call that is deferred to the end of the current folder, if there is one.
function(_fatbin_catch_up function)
  set(key "_FATBIN_QUEUE:${CMAKE_CURRENT_BINARY_DIR}:${function}")
  get_property(_fatbin_value GLOBAL PROPERTY "${key}")
  set_property(GLOBAL PROPERTY "${key}")
  if(NOT "${_fatbin_value}" STREQUAL "")
    cmake_language(CALL ${function} "${_fatbin_value}")
  endif()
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

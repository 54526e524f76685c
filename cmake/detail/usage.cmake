include_guard(GLOBAL)

# Usage requirements. CMake evaluates them only for a target that compiles, so each fatbin has an
# object library that is never built. A custom command has no language, so CMake leaves out what
# holds for CUDA only; a walk over the link graph adds that, and finds the device libraries.

function(_fatbin_add_usage_target)
  set(usage "${name}.usage")
  add_library(${usage} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  set_target_properties(
    ${usage}
    PROPERTIES LINKER_LANGUAGE CXX LINK_LIBRARIES "${name}" FOLDER Fatbin AUTOMOC OFF AUTOUIC OFF
  )
endfunction()

# Decides the conditions on the language in `text` as they hold for CUDA.
function(_fatbin_as_cuda text out_text)
  set(others "[A-Za-z_,-]*")
  foreach(
    condition
    IN
    ITEMS
      "COMPILE_LANGUAGE:(${others},)?CUDA(,${others})?"
      "COMPILE_LANG_AND_ID:CUDA,(${others},)?NVIDIA(,${others})?"
  )
    string(REGEX REPLACE "\\$<${condition}>" "1" text "${text}")
  endforeach()
  string(REGEX REPLACE "\\$<COMPILE_LANG(UAGE|_AND_ID):${others}>" "0" text "${text}")
  string(REPLACE "$<COMPILE_LANGUAGE>" "CUDA" text "${text}")
  set(${out_text} "${text}" PARENT_SCOPE)
endfunction()

# The targets that `roots` use, themselves included, and the names that are no targets (yet).
function(_fatbin_link_closure roots out_targets out_unknown)
  set(targets "")
  set(unknown "")
  set(pending "${roots}")
  while(NOT pending STREQUAL "")
    list(POP_FRONT pending item)
    string(REGEX REPLACE "^\\$<BUILD(_LOCAL)?_INTERFACE:([^<>]*)>$" "\\2" item "${item}")
    if(NOT TARGET "${item}")
      list(APPEND unknown "${item}")
      continue()
    endif()
    get_target_property(aliased ${item} ALIASED_TARGET)
    if(aliased)
      set(item ${aliased})
    endif()
    if(NOT item IN_LIST targets)
      list(APPEND targets ${item})
      get_property(libraries TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
      list(PREPEND pending ${libraries})
    endif()
  endwhile()
  set(${out_targets} "${targets}" PARENT_SCOPE)
  set(${out_unknown} "${unknown}" PARENT_SCOPE)
endfunction()

# Gives the current fatbin what `targets` ask of CUDA code that uses them.
function(_fatbin_apply_usage targets)
  set(standard "${arg_STANDARD}")
  set(options "")
  foreach(target IN LISTS targets)
    foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
      get_property(value TARGET ${target} PROPERTY INTERFACE_${property})
      if("${value}" MATCHES "\\$<COMPILE_LANG")
        _fatbin_as_cuda("${value}" value)
        set_property(TARGET ${name}.usage APPEND PROPERTY ${property} "${value}")
      endif()
    endforeach()
    get_property(value TARGET ${target} PROPERTY INTERFACE_COMPILE_OPTIONS)
    string(APPEND options "${value};")

    get_property(features TARGET ${target} PROPERTY INTERFACE_COMPILE_FEATURES)
    # nvcc's own default is C++17.
    if("${features}" MATCHES "cuda_std_(2[0-9])" AND NOT standard GREATER CMAKE_MATCH_1)
      set(standard ${CMAKE_MATCH_1})
    endif()

    # These may generate headers. The target itself may embed this fatbin, so it is not waited for.
    get_property(generators TARGET ${target} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
    list(FILTER generators EXCLUDE REGEX "\\.embed[0-9]+$")
    list(REMOVE_ITEM generators ${name})
    if(generators)
      add_dependencies(${name} ${generators})
    endif()
  endforeach()

  if(standard)
    string(PREPEND options "-std=c++${standard};")
  endif()
  _fatbin_as_cuda("${options}${arg_COMPILE_OPTIONS}" options)
  set_property(TARGET ${name} PROPERTY _FATBIN_COMPILE_OPTIONS "${options}")
endfunction()

include_guard(GLOBAL)

# Usage requirements. CMake evaluates them only for a target that compiles, so each fatbin has an
# object library that is never built. A custom command has no language, so CMake gets the conditions
# on it wrong; a walk over the link graph corrects that, and finds the device libraries.

function(_fatbin_add_usage_target)
  set(usage "${name}.usage")
  add_library(${usage} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_FUNCTION_LIST_FILE}")
  set_target_properties(
    ${usage}
    PROPERTIES LINKER_LANGUAGE CXX LINK_LIBRARIES "${name}" FOLDER Fatbin AUTOMOC OFF AUTOUIC OFF
  )
  foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
    get_directory_property(value ${property})
    _fatbin_correct_for_cuda(${property} "${value}" 1)
  endforeach()

  # What holds for all CUDA sources of the folder. Without that language, the options are the host's.
  if(CMAKE_CUDA_COMPILER_LOADED AND CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    if(arg_COMPILER STREQUAL "nvcc")
      _fatbin_inherit_cuda_flags("${CMAKE_CUDA_FLAGS}" 1)
      foreach(config IN LISTS CMAKE_CONFIGURATION_TYPES CMAKE_BUILD_TYPE)
        string(TOUPPER "CMAKE_CUDA_FLAGS_${config}" flags)
        _fatbin_inherit_cuda_flags("${${flags}}" "$<CONFIG:${config}>")
      endforeach()
      get_directory_property(options COMPILE_OPTIONS)
      _fatbin_inherit_options("${options}" 1)
    endif()
  endif()
endfunction()

function(_fatbin_inherit_cuda_flags flags condition)
  set(choosing_gpus "-arch|-code|-gencode|--gpu-architecture|--gpu-code|--generate-code")
  string(REGEX REPLACE "(^| )(${choosing_gpus})[ =]+[^ ]+" "" flags "${flags}")
  string(REPLACE ">" "$<ANGLE-R>" flags "${flags}")
  _fatbin_inherit_options("SHELL:${flags}" "${condition}")
endfunction()

# Decides the conditions on the language in `text`: as for CUDA if `cuda` is 1, else as for none.
function(_fatbin_decide_language text cuda out_text)
  set(others "[A-Za-z_,-]*")
  foreach(
    condition
    IN
    ITEMS
      "COMPILE_LANGUAGE:(${others},)?CUDA(,${others})?"
      "COMPILE_LANG_AND_ID:CUDA,(${others},)?NVIDIA(,${others})?"
  )
    string(REGEX REPLACE "\\$<${condition}>" "${cuda}" text "${text}")
  endforeach()
  string(REGEX REPLACE "\\$<COMPILE_LANG(UAGE|_AND_ID):${others}>" "0" text "${text}")
  string(REPLACE "$<COMPILE_LANGUAGE>" "$<${cuda}:CUDA>" text "${text}")
  set(${out_text} "${text}" PARENT_SCOPE)
endfunction()

# Adds what holds for CUDA only, and records what holds for all but CUDA, which the step removes.
function(_fatbin_correct_for_cuda property value condition)
  if(value MATCHES "\\$<COMPILE_LANG")
    _fatbin_decide_language("$<${condition}:${value}>" 1 with_cuda)
    _fatbin_decide_language("$<${condition}:${value}>" 0 without_cuda)
    set_property(TARGET ${name}.usage APPEND PROPERTY ${property} "${with_cuda}")
    set_property(TARGET ${name} APPEND PROPERTY _FATBIN_WITH_CUDA "${with_cuda}")
    set_property(TARGET ${name} APPEND PROPERTY _FATBIN_WITHOUT_CUDA "${without_cuda}")
  endif()
endfunction()

function(_fatbin_inherit_options options condition)
  if(NOT options MATCHES "^(SHELL: *)?$")
    _fatbin_decide_language("$<${condition}:${options}>" 1 options)
    set_property(TARGET ${name} APPEND PROPERTY _FATBIN_INHERITED_OPTIONS "${options}")
  endif()
endfunction()

# The targets that `roots` use, themselves included, and the items that are no targets (yet).
function(_fatbin_link_closure roots out_targets out_unknown)
  set(targets "")
  set(unknown "")
  set(pending "${roots}")
  while(NOT pending STREQUAL "")
    list(POP_FRONT pending item)
    string(REGEX REPLACE "^\\$<BUILD(_LOCAL)?_INTERFACE:([^<>]*)>$" "\\2" item "${item}")
    if(NOT TARGET "${item}")
      if(NOT item MATCHES "\\$<(LINK_|HOST_LINK|DEVICE_LINK|INSTALL_INTERFACE)|^::@")
        list(APPEND unknown "${item}")
      endif()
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

# Gives the current fatbin what `targets` ask of CUDA code, where the expression `condition` is 1.
function(_fatbin_apply_usage targets condition)
  foreach(target IN LISTS targets)
    foreach(property IN ITEMS INCLUDE_DIRECTORIES COMPILE_DEFINITIONS)
      get_property(value TARGET ${target} PROPERTY INTERFACE_${property})
      _fatbin_correct_for_cuda(${property} "${value}" "${condition}")
    endforeach()
    get_property(options TARGET ${target} PROPERTY INTERFACE_COMPILE_OPTIONS)
    _fatbin_inherit_options("${options}" "${condition}")

    # nvcc's own default is C++17.
    get_property(features TARGET ${target} PROPERTY INTERFACE_COMPILE_FEATURES)
    get_property(standard TARGET ${name} PROPERTY _FATBIN_STANDARD)
    if("${features}" MATCHES "cuda_std_(2[0-9])" AND NOT "${standard}" GREATER_EQUAL CMAKE_MATCH_1)
      set_property(TARGET ${name} PROPERTY _FATBIN_STANDARD ${CMAKE_MATCH_1})
    endif()
    if(NOT target STREQUAL name)
      _fatbin_wait_for_headers(${target})
    endif()
  endforeach()
endfunction()

# Waits for what may generate the headers of `target`. A library that embeds fatbins waits for them
# in turn, so it is not waited for itself.
function(_fatbin_wait_for_headers target)
  get_property(dependencies TARGET ${target} PROPERTY MANUALLY_ADDED_DEPENDENCIES)
  set(may_wait_for_target TRUE)
  foreach(dependency IN LISTS dependencies)
    _fatbin_is_fatbin(${dependency} is_fatbin)
    if(is_fatbin OR dependency MATCHES "\\.embed[0-9]+$")
      set(may_wait_for_target FALSE)
    else()
      add_dependencies(${name} ${dependency})
    endif()
  endforeach()

  get_property(files TARGET ${target} PROPERTY SOURCES)
  get_property(folder TARGET ${target} PROPERTY BINARY_DIR)
  _fatbin_headers_among("${files}" headers)
  foreach(header IN LISTS headers)
    cmake_path(ABSOLUTE_PATH header BASE_DIRECTORY "${folder}")
    get_source_file_property(generated "${header}" TARGET_DIRECTORY ${target} GENERATED)
    if(generated AND may_wait_for_target)
      add_dependencies(${name} ${target})
    endif()
  endforeach()
endfunction()

function(_fatbin_is_fatbin item out_result)
  set(result FALSE)
  if(TARGET "${item}")
    get_property(result TARGET ${item} PROPERTY FATBIN_RELOCATABLE SET)
  endif()
  set(${out_result} ${result} PARENT_SCOPE)
endfunction()

# Follows the items of the link graph that were no targets when the rules were added: names from
# folders that CMake read later, and generator expressions. Options can still be added for those,
# but a device library changes the rules themselves.
function(_fatbin_follow_unseen_libraries name)
  set(call "add_fatbin(${name})")
  get_property(pending TARGET ${name} PROPERTY _FATBIN_UNSEEN_LIBRARIES)
  get_property(seen TARGET ${name} PROPERTY _FATBIN_SEEN_LIBRARIES)
  get_property(named TARGET ${name} PROPERTY _FATBIN_LINK_LIBRARIES)
  foreach(item IN LISTS pending)
    if(item IN_LIST named AND item MATCHES "^[A-Za-z0-9_.+-]+$" AND NOT TARGET "${item}")
      _fatbin_warn("'${item}' in LINK_LIBRARIES is not a target, so it has no effect.")
    endif()
    string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" words "${item}")
    foreach(word IN LISTS words)
      _fatbin_link_closure(${word} targets unknown)
      list(REMOVE_ITEM targets "" ${seen})
      foreach(target IN LISTS targets)
        get_property(is_library TARGET ${target} PROPERTY FATBIN_RELOCATABLE)
        if(is_library)
          _fatbin_fail(
            "the device library '${target}' was not known at the end of this fatbin's folder."
            "Move its add_subdirectory up, and name it without a generator expression."
          )
        endif()
      endforeach()
      if(item STREQUAL word)
        _fatbin_apply_usage("${targets}" 1)
        list(APPEND seen ${targets})
      elseif(item MATCHES "^\\$<.*>$")
        _fatbin_apply_usage("${targets}" "$<IN_LIST:${word},${item}>")
      endif()
    endforeach()
  endforeach()
endfunction()

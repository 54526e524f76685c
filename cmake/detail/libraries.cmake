include_guard(GLOBAL)

# The device code that a fatbin links, among the findings of a walk over its libraries.

function(_fatbin_check_device_library name library architectures)
  _fatbin_get(${name} CALL LTO)
  _fatbin_get_target(${name} FATBIN_FAST_MATH)
  set(fast_math "${FATBIN_FAST_MATH}")
  _fatbin_get_target(${library} FATBIN_RELOCATABLE FATBIN_LTO FATBIN_ARCHITECTURES FATBIN_FAST_MATH)
  _fatbin_get_target(${library} FATBIN_VARIANT_MACROS)
  if(NOT FATBIN_VARIANT_MACROS STREQUAL "")
    _fatbin_fail(
      "${CALL}"
      "'${library}' has variants, of which a link can take only one."
      "Give that one an add_fatbin of its own, or link it at run time."
    )
  elseif(NOT FATBIN_RELOCATABLE)
    _fatbin_fail(
      "${CALL}"
      "'${library}' is a finished module, which cannot be linked."
      "Add RELOCATABLE to its add_fatbin."
    )
  endif()
  if((FATBIN_LTO AND NOT LTO) OR (LTO AND NOT FATBIN_LTO))
    _fatbin_fail(
      "${CALL}"
      "only one of '${name}' and '${library}' has LTO, and nvlink loses code in such a mix."
      "Give LTO to both or to neither."
    )
  endif()
  if(LTO AND "${fast_math}${FATBIN_FAST_MATH}" MATCHES "^(TRUEFALSE|FALSETRUE)$")
    _fatbin_fail(
      "${CALL}"
      "only one of '${name}' and '${library}' has FAST_MATH, which nvlink refuses under LTO."
      "Give FAST_MATH to both or to neither."
    )
  endif()
  # A library of ready-made images has no list. The link step looks into its file.
  set(has "${FATBIN_ARCHITECTURES}")
  foreach(arch IN LISTS architectures)
    string(REGEX REPLACE "[af]$" "" plain "${arch}")
    if(has AND NOT arch IN_LIST has AND NOT plain IN_LIST has AND NOT "${plain}f" IN_LIST has)
      list(JOIN has ", " has)
      _fatbin_fail(
        "${CALL}"
        "the device library '${library}' lacks the architecture ${arch}, and has only ${has}."
        "Add ${arch} to its ARCHITECTURES, or leave it out here."
      )
    endif()
  endforeach()
endfunction()

function(_fatbin_has_relocatable_code file out_result)
  file(TIMESTAMP "${file}" stamp "%s" UTC)
  string(MD5 key "${file};${stamp}")
  if(NOT DEFINED CACHE{_FATBIN_RELOCATABLE_${key}})
    # That is nvcc's section, or clang's together with the triple of its images.
    set(marks "__nv_relfatbin|\\.llvm\\.offloading|^nvptx64-nvidia-cuda$")
    file(STRINGS "${file}" texts REGEX "${marks}" LENGTH_MINIMUM 14)
    set(found FALSE)
    if(texts MATCHES "__nv_relfatbin" OR (texts MATCHES "offloading" AND texts MATCHES "nvptx64"))
      set(found TRUE)
    endif()
    set(_FATBIN_RELOCATABLE_${key} ${found} CACHE INTERNAL "")
  endif()
  set(${out_result} "$CACHE{_FATBIN_RELOCATABLE_${key}}" PARENT_SCOPE)
endfunction()

# The files with the code from `nvcc -dc` that the node of an archive has for `name`, or nothing.
function(_fatbin_archive_files name node out_files)
  _fatbin_get(${node} NAME LOCATION)
  set(files "")
  if(NOT LOCATION)
    # A library that embeds this fatbin is there for its headers.
    _fatbin_reaches(${NAME} ${name} waits_for_us)
    _fatbin_get_target(${NAME} TYPE)
    if(NOT waits_for_us AND TYPE STREQUAL "OBJECT_LIBRARY")
      set(files "$<TARGET_OBJECTS:${NAME}>")
    elseif(NOT waits_for_us)
      set(files "$<TARGET_FILE:${NAME}>")
    endif()
  else()
    set(has_code FALSE)
    if(EXISTS "${LOCATION}")
      _fatbin_has_relocatable_code("${LOCATION}" has_code)
    elseif(TARGET "${NAME}")
      _fatbin_get_target(${NAME} CUDA_SEPARABLE_COMPILATION)
      set(has_code "${CUDA_SEPARABLE_COMPILATION}")
    endif()
    if(has_code AND TARGET "${NAME}")
      set(files "$<TARGET_FILE:${NAME}>")
    elseif(has_code)
      set(files "${LOCATION}")
    endif()
  endif()
  set(${out_files} "${files}" PARENT_SCOPE)
endfunction()

# Defines LIBRARIES (add_fatbin targets), ARCHIVES with their ARCHIVE_FILES, DEVICE_RUNTIME and
# MAY_WAIT. A device library leaves what it uses to the final link, which takes each once.
function(_fatbin_settle_libraries name pass)
  _fatbin_get(${name} FOLDER RELOCATABLE)
  set(depth ALL)
  if(RELOCATABLE)
    set(depth DIRECT)
  endif()
  _fatbin_walk(${pass} ${FOLDER} ${name} ${depth} findings)
  _fatbin_names_among("${findings}" "fatbin\\|1" libraries)
  list(REMOVE_ITEM libraries ${name})

  set(archives "")
  set(archive_files "")
  _fatbin_nodes_among("${findings}" "archive\\|1" nodes)
  if(RELOCATABLE)
    set(nodes "")
  endif()
  foreach(node IN LISTS nodes)
    _fatbin_archive_files(${name} ${node} files)
    if(files)
      _fatbin_get(${node} NAME)
      list(APPEND archives "${NAME}")
      list(APPEND archive_files "${files}")
    endif()
  endforeach()
  string(REGEX MATCH "(^|;)runtime\\|1\\|" runtime "${findings}")
  string(REGEX MATCH "(^|;)(wait\\||unknown\\|1)" may_wait "${findings}")
  _fatbin_define(
    ${name}
    LIBRARIES "${libraries}"
    ARCHIVES "${archives}"
    ARCHIVE_FILES "${archive_files}"
    DEVICE_RUNTIME "${runtime}"
    MAY_WAIT "${may_wait}"
  )
endfunction()

# Options can still be added for names from later folders and generator expressions, but device
# code would have changed the rules themselves.
function(_fatbin_check_late_libraries name findings)
  _fatbin_get(${name} CALL RELOCATABLE LIBRARIES ARCHIVES LINK_LIBRARIES)
  if(LINK_LIBRARIES)
    _fatbin_names_among("${findings}" "unknown\\|1" unknown)
    foreach(item IN LISTS unknown)
      if(item IN_LIST LINK_LIBRARIES AND item MATCHES "^[A-Za-z0-9_.+-]+$")
        _fatbin_warn("${CALL}" "'${item}' in LINK_LIBRARIES is not a target, so it has no effect.")
      endif()
    endforeach()
  endif()
  if(RELOCATABLE)
    return()
  endif()

  set(advice "Move its add_subdirectory up, and name it without a generator expression.")
  _fatbin_names_among("${findings}" "fatbin\\|[^|]+" libraries)
  list(REMOVE_ITEM libraries ${name} ${LIBRARIES})
  foreach(library IN LISTS libraries)
    _fatbin_is_device_library(${library} is_library)
    if(is_library OR NOT TARGET ${library})
      _fatbin_fail(
        "${CALL}"
        "the device library '${library}' was not known at the end of this fatbin's folder. ${advice}"
      )
    endif()
  endforeach()
  _fatbin_nodes_among("${findings}" "archive\\|[^|]+" nodes)
  foreach(node IN LISTS nodes)
    _fatbin_get(${node} NAME)
    if(NOT NAME IN_LIST ARCHIVES)
      _fatbin_archive_files(${name} ${node} files)
      if(files)
        _fatbin_fail(
          "${CALL}"
          "the device code of '${NAME}' cannot be linked, since it was not known at the end of this"
          "fatbin's folder. ${advice}"
        )
      endif()
    endif()
  endforeach()
endfunction()

function(_fatbin_is_device_library item out_result)
  set(FATBIN_RELOCATABLE FALSE)
  if(TARGET "${item}")
    _fatbin_get_target(${item} FATBIN_RELOCATABLE)
  endif()
  set(${out_result} "${FATBIN_RELOCATABLE}" PARENT_SCOPE)
endfunction()

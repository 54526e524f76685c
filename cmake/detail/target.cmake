include_guard(GLOBAL)

# The target of add_fatbin is an interface library with the fatbin in a file set. CMake's own
# install(TARGETS), export() and target_link_libraries() then work on it.
function(_fatbin_add_target)
  _fatbin_config_folder(config)
  if(NOT DEFINED arg_OUTPUT)
    set(arg_OUTPUT "${CMAKE_CURRENT_BINARY_DIR}${config}/${name}.fatbin")
  endif()
  foreach(keyword IN ITEMS OUTPUT INCLUDE_FILE)
    if(DEFINED arg_${keyword})
      cmake_path(
        ABSOLUTE_PATH arg_${keyword}
        BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}"
        NORMALIZE
      )
      cmake_path(GET arg_${keyword} PARENT_PATH folder)
      _fatbin_make_folder("${folder}")
    endif()
  endforeach()

  add_library(${name} INTERFACE "${arg_OUTPUT}")
  cmake_path(GET arg_OUTPUT PARENT_PATH folder)
  target_sources(
    ${name}
    INTERFACE FILE_SET fatbin TYPE HEADERS BASE_DIRS "${folder}" FILES "${arg_OUTPUT}"
  )

  set(includes "")
  foreach(include IN LISTS arg_INCLUDE_DIRECTORIES)
    string(REPLACE "$<CONFIG>" "" plain "${include}")
    if(NOT plain MATCHES "\\$<|>$" AND NOT include MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH include NORMALIZE)
      set(include "$<BUILD_INTERFACE:${include}>")
    endif()
    list(APPEND includes "${include}")
  endforeach()
  string(REGEX REPLACE "(^|;)-D" "\\1" definitions "${arg_COMPILE_DEFINITIONS}")

  # FindCUDAToolkit has no such target, so the name is understood here.
  set(device_runtime FALSE)
  if("CUDA::cudadevrt" IN_LIST arg_LINK_LIBRARIES)
    set(device_runtime TRUE)
    list(REMOVE_ITEM arg_LINK_LIBRARIES CUDA::cudadevrt)
  endif()

  set_target_properties(
    ${name}
    PROPERTIES
      INTERFACE_INCLUDE_DIRECTORIES "${includes}"
      INTERFACE_COMPILE_DEFINITIONS "${definitions}"
      INTERFACE_LINK_LIBRARIES "${arg_LINK_LIBRARIES}"
      VERIFY_INTERFACE_HEADER_SETS OFF
      FATBIN_FILE "${arg_OUTPUT}"
      FATBIN_INCLUDE_FILE "${arg_INCLUDE_FILE}"
      FATBIN_RELOCATABLE ${arg_RELOCATABLE}
      FATBIN_LTO ${arg_LTO}
      FATBIN_DEVICE_RUNTIME ${device_runtime}
      EXPORT_PROPERTIES "FATBIN_RELOCATABLE;FATBIN_LTO;FATBIN_DEVICE_RUNTIME;FATBIN_ARCHITECTURES"
  )
  _fatbin_add_usage_target()
  set(arg_INCLUDE_FILE "${arg_INCLUDE_FILE}" PARENT_SCOPE)
endfunction()

# Such lines are easily left behind when an object library becomes a fatbin.
function(_fatbin_check_ignored_properties)
  foreach(property IN ITEMS CUDA_ARCHITECTURES COMPILE_DEFINITIONS)
    get_property(value TARGET ${name} PROPERTY ${property})
    if(value)
      string(REPLACE "CUDA_" "" keyword "${property}")
      _fatbin_warn("its property ${property} has no effect. Use the keyword ${keyword}.")
    endif()
  endforeach()
endfunction()

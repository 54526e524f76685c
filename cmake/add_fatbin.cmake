#[=[
add_fatbin(<name> SOURCES <file>... [<keyword>...])

Adds the target <name>, which builds one loadable module, <name>.fatbin. Its property FATBIN_FILE
names that file. docs/cmake.md describes the keywords.
#]=]
function(add_fatbin name)
  set(switches "DEBUG;LINEINFO;FAST_MATH;RELOCATABLE;LTO;NO_PTX;NO_CUBIN;EXCLUDE_FROM_ALL")
  set(values "COMPILER;IMAGE;COMPRESS;MIN_DRIVER;OUTPUT;INCLUDE_FILE;VARIANTS_FILE;LIBDEVICE")
  set(lists "SOURCES;ARCHITECTURES;INCLUDE_DIRECTORIES;LINK_LIBRARIES;COMPILE_DEFINITIONS")
  list(APPEND lists "COMPILE_OPTIONS;PTXAS_OPTIONS;NVLINK_OPTIONS;FATBIN_OPTIONS;KERNELS")
  list(APPEND lists "SUPPORTED_ARCHITECTURES;PTX_ARCHITECTURE;VARIANT;EXCLUDE_VARIANT")
  list(APPEND lists "LLVM_LINK_OPTIONS;OPT_OPTIONS;LLC_OPTIONS;TILEIRAS_OPTIONS")
  cmake_parse_arguments(PARSE_ARGV 1 arg "${switches}" "${values}" "${lists}")
  cmake_parse_arguments(PARSE_ARGV 1 all "" "" "")
  if(NOT name MATCHES "^[A-Za-z0-9_.+-]+$")
    _fatbin_fail(
      "add_fatbin(${name})"
      "that is not a name for a target. Use letters, digits and the signs _ . + -"
    )
  elseif(TARGET "${name}")
    _fatbin_fail("add_fatbin(${name})" "a target of that name exists already. Choose another name.")
  endif()
  _fatbin_define_arguments(arg SOURCES LIBDEVICE IMAGE COMPRESS OUTPUT INCLUDE_FILE ARCHITECTURES)
  _fatbin_define_arguments(arg SUPPORTED_ARCHITECTURES INCLUDE_DIRECTORIES COMPILE_DEFINITIONS LINK_LIBRARIES)
  _fatbin_describe_call(call add_fatbin ${name} "${switches}" "${values}" "${lists}" all_UNPARSED_ARGUMENTS)
  _fatbin_add_result(${name} "${call}")
  _fatbin_set_properties(${name})

  # The property is there at once. The end of the folder may yet change it.
  set(toolkit "")
  _fatbin_add_toolkit_fields(toolkit)
  set(choice "ARCHITECTURES;${arg_ARCHITECTURES};IMAGE;${arg_IMAGE}")
  list(APPEND choice "SUPPORTED_ARCHITECTURES;${arg_SUPPORTED_ARCHITECTURES}")
  if(all_UNPARSED_ARGUMENTS MATCHES "(^|;)(NO_PTX|NO_CUBIN)(;|$)")
    list(APPEND choice ${CMAKE_MATCH_2})
  endif()
  _fatbin_describe_call(question add_fatbin "" "${switches}" "${values}" "${lists}" choice)
  _fatbin_ask(architectures "${question}${toolkit}" architectures)
  set_property(TARGET ${name} PROPERTY FATBIN_ARCHITECTURES "${architectures}")

  string(APPEND call "${toolkit}")
  _fatbin_add_folder_fields(call ${name})
  _fatbin_prepare_editors()
  _fatbin_plan_later("${call}" FATBINS ${name} "${arg_SOURCES};${arg_LIBDEVICE}")
endfunction()

# The target is an interface library with the fatbin in a file set. CMake's own install(TARGETS),
# export() and target_link_libraries() then work on it. This and the next two read the variables
# `arg_*` of add_fatbin.
function(_fatbin_add_result name call)
  _fatbin_config_folder(config)
  set(here "${CMAKE_CURRENT_BINARY_DIR}")
  string(REPLACE "-" "" extension ".${arg_IMAGE}")
  if(extension STREQUAL ".")
    set(extension .fatbin)
  endif()
  set(file "${here}${config}/${name}${extension}")
  set(has_variants FALSE)
  if(all_UNPARSED_ARGUMENTS MATCHES "(^|;)(VARIANT|EXCLUDE_VARIANT|VARIANTS_FILE)(;|$)")
    set(file "${here}${config}/${name}.variants/${name}.json")
    set(has_variants TRUE)
  endif()
  if(arg_OUTPUT)
    cmake_path(ABSOLUTE_PATH arg_OUTPUT BASE_DIRECTORY "${here}" NORMALIZE OUTPUT_VARIABLE file)
  endif()
  if(arg_INCLUDE_FILE)
    cmake_path(ABSOLUTE_PATH arg_INCLUDE_FILE BASE_DIRECTORY "${here}" NORMALIZE)
  endif()
  get_property(_fatbin_value GLOBAL PROPERTY "_FATBIN_PRODUCER:${file}")
  if(_fatbin_value)
    _fatbin_fail("add_fatbin(${name})" "the fatbin ${_fatbin_value} writes '${file}' already.")
  endif()
  set_property(GLOBAL PROPERTY "_FATBIN_PRODUCER:${file}" ${name})

  add_library(${name} INTERFACE "${file}")
  set_target_properties(
    ${name}
    PROPERTIES FATBIN_FILE "${file}" FATBIN_INCLUDE_FILE "${arg_INCLUDE_FILE}"
  )
  set(variants "")
  if(has_variants)
    _fatbin_ask(variants "${call}FATBIN_FILE=${file}\t\nEXTENSION=${extension}\t\n" variants)
    set_property(TARGET ${name} PROPERTY FATBIN_VARIANT_FILES "${variants}")
  endif()
  cmake_path(GET file PARENT_PATH folder)
  target_sources(
    ${name}
    INTERFACE FILE_SET fatbin TYPE HEADERS BASE_DIRS "${folder}" FILES "${file}" ${variants}
  )
endfunction()

function(_fatbin_set_properties name)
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

  set(exported FATBIN_IMAGE FATBIN_RELOCATABLE FATBIN_LTO FATBIN_DEVICE_RUNTIME)
  set_property(TARGET ${name} APPEND PROPERTY INCLUDE_DIRECTORIES "${includes}")
  set_target_properties(
    ${name}
    PROPERTIES
      COMPILE_OPTIONS "" # The folder's may be meant for the host, and are sorted out later.
      INTERFACE_INCLUDE_DIRECTORIES "${includes}"
      INTERFACE_COMPILE_DEFINITIONS "${definitions}"
      INTERFACE_LINK_LIBRARIES "${arg_LINK_LIBRARIES}"
      VERIFY_INTERFACE_HEADER_SETS OFF
      FATBIN_RELOCATABLE ${arg_RELOCATABLE}
      FATBIN_IMAGE "${arg_IMAGE}"
      FATBIN_LTO ${arg_LTO}
      FATBIN_DEVICE_RUNTIME ${device_runtime}
      EXPORT_PROPERTIES "${exported};FATBIN_ARCHITECTURES;FATBIN_FAST_MATH;FATBIN_VARIANT_MACROS"
      _FATBIN_SOURCES "${arg_SOURCES}"
      _FATBIN_COMPRESS "${arg_COMPRESS}"
  )
  if(arg_EXCLUDE_FROM_ALL)
    set_property(TARGET ${name} PROPERTY EXCLUDE_FROM_ALL TRUE)
  endif()
  if(DEFINED arg_MIN_DRIVER)
    set_property(TARGET ${name} PROPERTY _FATBIN_MIN_DRIVER "${arg_MIN_DRIVER}")
  endif()

  # CMake sets these from variables only for a target that it compiles itself.
  if(DEFINED ENV{CMAKE_CUDA_COMPILER_LAUNCHER})
    set_property(
      TARGET ${name}
      PROPERTY CUDA_COMPILER_LAUNCHER "$ENV{CMAKE_CUDA_COMPILER_LAUNCHER}"
    )
  endif()
  set(properties "CUDA_STANDARD;CUDA_STANDARD_REQUIRED;CXX_STANDARD;CUDA_EXTENSIONS;JOB_POOL_LINK")
  foreach(
    property
    IN
    LISTS properties
    ITEMS CUDA_COMPILER_LAUNCHER NO_SYSTEM_FROM_IMPORTED JOB_POOL_COMPILE
  )
    if(DEFINED CMAKE_${property})
      set_property(TARGET ${name} PROPERTY ${property} "${CMAKE_${property}}")
    endif()
  endforeach()
endfunction()

# What counts as it is at the call, and not at the end of the folder.
function(_fatbin_add_folder_fields out_call name)
  _fatbin_get_folder(COMPILE_OPTIONS LINK_LIBRARIES)
  set(text "${${out_call}}FOLDER_OPTIONS=${COMPILE_OPTIONS}\t\n")
  if(LINK_LIBRARIES)
    # link_libraries() passes over an interface library.
    add_library(${name}.fatbin.uses INTERFACE)
    target_link_libraries(${name}.fatbin.uses INTERFACE ${LINK_LIBRARIES})
    set_property(DIRECTORY APPEND PROPERTY _FATBIN_FOLDER_LIBRARIES ${name}.fatbin.uses)
    string(APPEND text "FOLDER_LIBRARIES=${name}.fatbin.uses\t\n")
  endif()
  if(arg_COMPILER STREQUAL "clang" OR CMAKE_CUDA_COMPILER_ID STREQUAL "Clang")
    _fatbin_find_clang(clang)
    string(APPEND text "CLANG=${clang}\t\n")
  endif()
  if(arg_SOURCES MATCHES "\\.(ll|bc)(;|$)")
    _fatbin_find_llc(llc)
    string(APPEND text "LLC=${llc}\t\n")
  endif()
  _fatbin_add_fields(
    text
    CMAKE_CUDA_COMPILER_ID
    CMAKE_CUDA_FLAGS
    CMAKE_CUDA_SEPARABLE_COMPILATION
    CMAKE_COMPILE_WARNING_AS_ERROR
    FATBIN_CLANG
    FATBIN_NVRTC_LIBRARY
    FATBIN_TILEIRAS
  )
  set(${out_call} "${text}" PARENT_SCOPE)
endfunction()

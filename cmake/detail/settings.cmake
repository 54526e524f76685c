include_guard(GLOBAL)

# The settings of a fatbin are the fields of the record with its name. Its keywords and tools are
# fixed at the call. What CMake reads only at the end of a folder is fixed then.

# The target of add_fatbin is an interface library with the fatbin in a file set. CMake's own
# install(TARGETS), export() and target_link_libraries() then work on it.
function(_fatbin_add_target name)
  _fatbin_get(${name} CALL OUTPUT INCLUDE_FILE RELOCATABLE LTO EXCLUDE_FROM_ALL VARIANT_MACROS)
  _fatbin_get(${name} IMAGE INCLUDE_DIRECTORIES COMPILE_DEFINITIONS LINK_LIBRARIES)
  _fatbin_config_folder(config)
  _fatbin_extension(${name} extension)
  if(VARIANT_MACROS STREQUAL "" AND NOT OUTPUT)
    set(OUTPUT "${CMAKE_CURRENT_BINARY_DIR}${config}/${name}${extension}")
  elseif(NOT OUTPUT)
    set(OUTPUT "${CMAKE_CURRENT_BINARY_DIR}${config}/${name}.variants/${name}.json")
  elseif(NOT VARIANT_MACROS STREQUAL "" AND NOT OUTPUT MATCHES "\\.json$")
    _fatbin_fail("${CALL}" "with variants, OUTPUT names their list, and must end in .json.")
  endif()
  _fatbin_place_output("${OUTPUT}" file)
  _fatbin_place_output("${INCLUDE_FILE}" include_file)

  _fatbin_get("result/${file}" PRODUCER)
  if(PRODUCER)
    _fatbin_fail("${CALL}" "the fatbin ${PRODUCER} writes '${file}' already.")
  endif()
  _fatbin_define("result/${file}" PRODUCER ${name})
  add_library(${name} INTERFACE "${file}")
  if(EXCLUDE_FROM_ALL)
    set_property(TARGET ${name} PROPERTY EXCLUDE_FROM_ALL TRUE)
  endif()
  set(variants "")
  if(NOT VARIANT_MACROS STREQUAL "")
    _fatbin_variant_files(${name} "${file}" pattern variants)
    set_property(TARGET ${name} PROPERTY FATBIN_VARIANT_MACROS "${VARIANT_MACROS}")
    set_property(TARGET ${name} PROPERTY FATBIN_VARIANT_FILES "${variants}")
  endif()
  cmake_path(GET file PARENT_PATH folder)
  target_sources(
    ${name}
    INTERFACE FILE_SET fatbin TYPE HEADERS BASE_DIRS "${folder}" FILES "${file}" ${variants}
  )

  set(includes "")
  foreach(include IN LISTS INCLUDE_DIRECTORIES)
    string(REPLACE "$<CONFIG>" "" plain "${include}")
    if(NOT plain MATCHES "\\$<|>$" AND NOT include MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH include NORMALIZE)
      set(include "$<BUILD_INTERFACE:${include}>")
    endif()
    list(APPEND includes "${include}")
  endforeach()
  string(REGEX REPLACE "(^|;)-D" "\\1" definitions "${COMPILE_DEFINITIONS}")

  # FindCUDAToolkit has no such target, so the name is understood here.
  set(device_runtime FALSE)
  if("CUDA::cudadevrt" IN_LIST LINK_LIBRARIES)
    set(device_runtime TRUE)
    list(REMOVE_ITEM LINK_LIBRARIES CUDA::cudadevrt)
  endif()

  # The folder's options may be meant for the host, and are sorted out later.
  set_property(TARGET ${name} PROPERTY COMPILE_OPTIONS "")
  set_property(TARGET ${name} APPEND PROPERTY INCLUDE_DIRECTORIES "${includes}")

  set(exported FATBIN_IMAGE FATBIN_RELOCATABLE FATBIN_LTO FATBIN_DEVICE_RUNTIME)
  set_target_properties(
    ${name}
    PROPERTIES
      INTERFACE_INCLUDE_DIRECTORIES "${includes}"
      INTERFACE_COMPILE_DEFINITIONS "${definitions}"
      INTERFACE_LINK_LIBRARIES "${LINK_LIBRARIES}"
      VERIFY_INTERFACE_HEADER_SETS OFF
      FATBIN_FILE "${file}"
      FATBIN_INCLUDE_FILE "${include_file}"
      FATBIN_RELOCATABLE ${RELOCATABLE}
      FATBIN_IMAGE "${IMAGE}"
      FATBIN_LTO ${LTO}
      FATBIN_DEVICE_RUNTIME ${device_runtime}
      EXPORT_PROPERTIES "${exported};FATBIN_ARCHITECTURES;FATBIN_FAST_MATH;FATBIN_VARIANT_MACROS"
  )
endfunction()

function(_fatbin_place_output file out_path)
  if(file)
    cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" NORMALIZE)
    cmake_path(GET file PARENT_PATH folder)
    _fatbin_make_folder("${folder}")
  endif()
  set(${out_path} "${file}" PARENT_SCOPE)
endfunction()

# CMake sets these properties from variables only for a target that it compiles itself.
function(_fatbin_initialise_properties name)
  set(properties CUDA_STANDARD CUDA_STANDARD_REQUIRED CXX_STANDARD CUDA_COMPILER_LAUNCHER)
  _fatbin_follows_language(${name} enabled)
  if(enabled)
    list(APPEND properties CUDA_SEPARABLE_COMPILATION COMPILE_WARNING_AS_ERROR)
  endif()
  if(DEFINED ENV{CMAKE_CUDA_COMPILER_LAUNCHER})
    set_property(
      TARGET ${name}
      PROPERTY CUDA_COMPILER_LAUNCHER "$ENV{CMAKE_CUDA_COMPILER_LAUNCHER}"
    )
  endif()
  foreach(property IN LISTS properties ITEMS NO_SYSTEM_FROM_IMPORTED)
    if(DEFINED CMAKE_${property})
      set_property(TARGET ${name} PROPERTY ${property} "${CMAKE_${property}}")
    endif()
  endforeach()
endfunction()

# link_libraries() passes over an interface library. Gives a target with what it has named, if any.
function(_fatbin_folder_libraries name out_target)
  _fatbin_get_folder("${CMAKE_CURRENT_BINARY_DIR}" LINK_LIBRARIES)
  set(target "")
  if(LINK_LIBRARIES)
    set(target ${name}.fatbin.uses)
    add_library(${target} INTERFACE)
    target_link_libraries(${target} INTERFACE ${LINK_LIBRARIES})
  endif()
  set(${out_target} "${target}" PARENT_SCOPE)
endfunction()

function(_fatbin_settle_call name)
  _fatbin_get(${name} CALL GIVEN SOURCES ARCHITECTURES COMPILER)
  _fatbin_add_target(${name})
  if(NOT COMPILER)
    _fatbin_variables(id CMAKE_CUDA_COMPILER_ID)
    _fatbin_get(front_end/${id} FRONT_END)
    if(NOT FRONT_END)
      set(FRONT_END nvcc)
    endif()
    _fatbin_define(${name} COMPILER ${FRONT_END})
  endif()
  _fatbin_initialise_properties(${name})
  foreach(keyword IN LISTS GIVEN)
    if(keyword MATCHES "_OPTIONS$")
      _fatbin_get(${name} ${keyword})
      _fatbin_decide_for_cuda(${name} "${${keyword}}" options)
      _fatbin_provide(${name} ${keyword} "${options}")
    endif()
  endforeach()

  _fatbin_get_global(_FATBIN_FRONT_END_VARIABLES)
  foreach(variable IN LISTS _FATBIN_FRONT_END_VARIABLES)
    if(DEFINED ${variable})
      _fatbin_variables(value ${variable})
      _fatbin_define(${name} ${variable} "${value}")
    endif()
  endforeach()
  _fatbin_variables(host_compiler ENV{CUDAHOSTCXX})
  if(CMAKE_CUDA_HOST_COMPILER)
    set(host_compiler "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  _fatbin_find_toolkit("${CALL}" "${host_compiler}" toolkit)
  _fatbin_tool("${CALL}" tool)
  _fatbin_get_folder("${CMAKE_CURRENT_BINARY_DIR}" COMPILE_OPTIONS)
  _fatbin_folder_libraries(${name} folder_libraries)
  _fatbin_variables(flags CMAKE_CUDA_FLAGS)
  _fatbin_define(${name} FLAGS_AT_CALL "${flags}")
  set(spellings "${ARCHITECTURES}")
  if(spellings STREQUAL "")
    _fatbin_default_architectures(spellings)
  endif()
  _fatbin_define(
    ${name}
    TOOL "${tool}"
    TOOLKIT "${toolkit}"
    HOST_COMPILER "${host_compiler}"
    FOLDER_OPTIONS "${COMPILE_OPTIONS}"
    FOLDER_LIBRARIES "${folder_libraries}"
    SPELLINGS_AT_CALL "${spellings}"
  )
  # Ready-made images need no toolkit, and say for themselves which GPUs they are for.
  if(spellings AND NOT SOURCES MATCHES "\\.(cubin|fatbin)(;|$)")
    _fatbin_select_architectures(${name} "${spellings}" real virtual)
    _fatbin_define(${name} REAL_AT_CALL "${real}" VIRTUAL_AT_CALL "${virtual}")
  endif()
endfunction()

# The options that are set on the fatbin itself and on its sources.
function(_fatbin_own_options name out_options)
  _fatbin_get_target(${name} COMPILE_FLAGS COMPILE_OPTIONS INTERFACE_COMPILE_OPTIONS)
  set(options "${COMPILE_FLAGS};${COMPILE_OPTIONS};${INTERFACE_COMPILE_OPTIONS}")
  _fatbin_get(${name} SOURCE_RECORDS ADDITIONS)
  foreach(source IN LISTS SOURCE_RECORDS ADDITIONS)
    _fatbin_get(${source} LAYER)
    _fatbin_get(${name}/${LAYER} OPTIONS)
    list(APPEND options "${OPTIONS}")
  endforeach()
  set(${out_options} "${options}" PARENT_SCOPE)
endfunction()

# Defines SPELLINGS, and the architectures that they stand for in ASKED_REAL and ASKED_VIRTUAL.
function(_fatbin_settle_architectures name own_options all_options)
  _fatbin_get(${name} CALL ARCHITECTURES SPELLINGS_AT_CALL COMPILE_OPTIONS)
  _fatbin_get_target(${name} CUDA_ARCHITECTURES)
  set(spellings "${SPELLINGS_AT_CALL}")
  if(ARCHITECTURES AND NOT CUDA_ARCHITECTURES STREQUAL "")
    _fatbin_warn("${CALL}" "the keyword ARCHITECTURES overrides its property CUDA_ARCHITECTURES.")
  elseif(NOT CUDA_ARCHITECTURES STREQUAL "")
    set(spellings "${CUDA_ARCHITECTURES}")
  endif()
  set(
    choice
    "(^|[;: ])(-arch|-code|-gencode|--gpu-[a-z]+|--generate-code|--cuda-gpu-arch|--offload-arch)[ =;]"
  )
  set(advice "Choose GPUs with ARCHITECTURES.")
  if(NOT spellings)
    _fatbin_architectures_in_options("${CALL}" "${all_options}" spellings)
    _fatbin_define(${name} OPTIONS_CHOOSE_GPUS TRUE)
  elseif(COMPILE_OPTIONS MATCHES "${choice}")
    _fatbin_fail("${CALL}" "'${CMAKE_MATCH_2}' cannot be a compile option. ${advice}")
  elseif(own_options MATCHES "${choice}")
    _fatbin_fail("${CALL}" "'${CMAKE_MATCH_2}' on it or its sources would have no effect. ${advice}")
  endif()
  if(NOT spellings)
    _fatbin_warn("${CALL}" "neither architectures nor flags choose a GPU, so it has all-major.")
    set(spellings all-major)
  endif()
  _fatbin_define(${name} SPELLINGS "${spellings}" SEEN_ARCHITECTURES "${CUDA_ARCHITECTURES}")

  _fatbin_get(${name} REAL_AT_CALL VIRTUAL_AT_CALL SOURCES)
  set(real "${REAL_AT_CALL}")
  set(virtual "${VIRTUAL_AT_CALL}")
  if(NOT spellings STREQUAL SPELLINGS_AT_CALL AND NOT SOURCES MATCHES "\\.(cubin|fatbin)(;|$)")
    _fatbin_select_architectures(${name} "${spellings}" real virtual)
  endif()
  _fatbin_define(${name} ASKED_REAL "${real}" ASKED_VIRTUAL "${virtual}")
endfunction()

# `folder` is the record from _fatbin_read_folder.
function(_fatbin_settle_folder name folder)
  _fatbin_define(${name} FOLDER ${folder})
  _fatbin_settle_additions(${name})
  _fatbin_read_sources(${name})
  _fatbin_get(${name} FOLDER_OPTIONS COMPILE_OPTIONS FAST_MATH)
  _fatbin_get(${folder} ALL_FLAGS)
  _fatbin_own_options(${name} own_options)
  set(options "${ALL_FLAGS};${FOLDER_OPTIONS};${own_options};${COMPILE_OPTIONS}")
  _fatbin_settle_architectures(${name} "${own_options}" "${options}")

  # Stays unset where options may say otherwise than the keyword.
  if(NOT options MATCHES "fast_math|ftz|prec-(div|sqrt)|optf|options-file")
    set_property(TARGET ${name} PROPERTY FATBIN_FAST_MATH ${FAST_MATH})
  endif()
endfunction()

# The rules are made by now, and these would have changed them.
function(_fatbin_refuse_late_changes name)
  _fatbin_get(${name} CALL SEEN_ARCHITECTURES SEEN_SOURCES)
  _fatbin_get_target(${name} CUDA_ARCHITECTURES SOURCES)
  list(FILTER SOURCES EXCLUDE REGEX "\\.(cuh|h|hh|hpp|hxx|inl|rule)$")
  if(NOT CUDA_ARCHITECTURES STREQUAL SEEN_ARCHITECTURES OR NOT SOURCES STREQUAL SEEN_SOURCES)
    _fatbin_fail(
      "${CALL}"
      "its sources or architectures were changed after the end of its folder."
      "Change them in the folder that has this call."
    )
  endif()
endfunction()

# Settings that look as if they counted for the fatbin, and do not.
function(_fatbin_announce_idle_settings name)
  _fatbin_get(${name} CALL FOLDER FLAGS_AT_CALL SOURCE_RECORDS)
  _fatbin_get_target(${name} LINK_LIBRARIES INTERFACE_SOURCES)
  if(LINK_LIBRARIES)
    _fatbin_fail("${CALL}" "its property LINK_LIBRARIES would have no effect. Use the keyword.")
  endif()
  if(INTERFACE_SOURCES MATCHES "[^/;]+\\.(cu|ptx|cubin|ltoir|ll|bc|tilebc)(>|;|$)")
    _fatbin_fail("${CALL}" "its INTERFACE sources would not be in it. Use target_sources with PRIVATE.")
  endif()

  separate_arguments(lost NATIVE_COMMAND "${FLAGS_AT_CALL}")
  _fatbin_flags_in(${FOLDER} CMAKE_CUDA_FLAGS kept)
  list(REMOVE_ITEM lost "" ${kept})
  if(NOT lost STREQUAL "")
    list(JOIN lost " " lost)
    _fatbin_warn(
      "${CALL}"
      "'${lost}' has no effect, since CMAKE_CUDA_FLAGS lacks it at the end of the folder."
      "Put it in COMPILE_OPTIONS."
    )
  endif()

  _fatbin_get(${FOLDER} PATH)
  foreach(source IN LISTS SOURCE_RECORDS)
    _fatbin_get(${source} FILE SEEN_SETTINGS)
    _fatbin_source_settings("${FILE}" "${PATH}" settings)
    if(NOT settings STREQUAL SEEN_SETTINGS)
      _fatbin_fail(
        "${CALL}"
        "the properties that '${FILE}' got after the end of its folder would have no effect."
        "Set them in the folder that has this call."
      )
    endif()
  endforeach()
endfunction()

include_guard(GLOBAL)

_fatbin_register_front_end(
  clang
  COMPILER
  DEFAULT_FOR Clang
  VARIABLES FATBIN_CLANG CMAKE_CUDA_EXTENSIONS
)

function(_fatbin_find_clang name out_clang)
  _fatbin_get(${name} CALL FATBIN_CLANG)
  _fatbin_follows_language(${name} is_language)
  set(chosen "${FATBIN_CLANG}")
  if(NOT chosen AND is_language)
    set(chosen "${CMAKE_CUDA_COMPILER}")
  elseif(NOT chosen)
    # The newest goes first, since an older one does not take a recent toolkit's headers.
    foreach(version RANGE 25 19 -1)
      list(APPEND chosen clang++-${version})
    endforeach()
    list(APPEND chosen clang++)
  endif()
  _fatbin_variables(hints LLVM_ROOT ENV{LLVM_ROOT} LLVM_TOOLS_BINARY_DIR)
  set(
    search
    NAMES
    ${chosen}
    PATH_SUFFIXES
    bin
    NO_CMAKE_FIND_ROOT_PATH
    NO_CACHE
  )
  set(clang clang-NOTFOUND)
  find_program(clang ${search} HINTS ${hints} NO_DEFAULT_PATH)
  find_program(clang ${search})
  if(NOT clang AND FATBIN_CLANG)
    _fatbin_fail("${CALL}" "FATBIN_CLANG is '${FATBIN_CLANG}', which is no program.")
  endif()
  set(advice "Install clang 19 or newer, or set FATBIN_CLANG to one.")
  if(NOT clang)
    _fatbin_fail("${CALL}" "COMPILER clang needs clang++, which was not found. ${advice}")
  endif()
  _fatbin_probe("${CALL}" "${clang}" "clang version [0-9]+" version "${clang}" --version)
  if(NOT version MATCHES "[0-9]+")
    _fatbin_fail("${CALL}" "${clang} is not clang. ${advice}")
  elseif(CMAKE_MATCH_0 LESS 17)
    _fatbin_fail("${CALL}" "${clang} is too old for the headers of CUDA 12. ${advice}")
  endif()
  set(${out_clang} "${clang}" PARENT_SCOPE)
endfunction()

# clang wants a folder that has both include/ and nvvm/.
function(_fatbin_clang_toolkit_options name out_options)
  _fatbin_get(${name} CALL TOOLKIT)
  _fatbin_get(${TOOLKIT} ROOT)
  _fatbin_toolkit_file(${TOOLKIT} headers include/cuda_runtime.h)
  _fatbin_toolkit_file(${TOOLKIT} libdevice nvvm/libdevice)
  if(NOT headers OR NOT libdevice)
    _fatbin_fail("${CALL}" "clang needs cuda_runtime.h and libdevice, and ${ROOT} lacks one.")
  endif()
  cmake_path(GET headers PARENT_PATH headers)
  cmake_path(GET headers PARENT_PATH root)
  if(NOT EXISTS "${root}/nvvm/libdevice")
    string(REGEX REPLACE "/nvvm/libdevice$" "" root "${libdevice}")
  endif()
  set(options "--cuda-path=${root}")
  # clang would look in /usr/local/include first, which may hold another release.
  if(NOT headers STREQUAL "/usr/include")
    list(APPEND options "-isystem${headers}")
  endif()
  if(EXISTS "${headers}/cccl")
    list(APPEND options "-isystem${headers}/cccl")
  endif()
  # clang always includes these. The first comes only with cuRAND, and CUDA 13 lacks the second.
  set(stand_ins "${CMAKE_BINARY_DIR}/CMakeFiles/fatbin-clang")
  foreach(header IN ITEMS curand_mtgp32_kernel.h texture_fetch_functions.h)
    file(CONFIGURE OUTPUT "${stand_ins}/${header}" CONTENT "")
  endforeach()
  set(${out_options} ${options} "-idirafter${stand_ins}" PARENT_SCOPE)
endfunction()

# Device code must lay its data out as the target's host code does.
function(_fatbin_clang_target_options name out_options)
  _fatbin_get(${name} CALL)
  _fatbin_follows_language(${name} is_language)
  _fatbin_host_language(language)
  if(is_language)
    set(language CUDA)
  endif()
  _fatbin_variables(compiler CMAKE_${language}_COMPILER)
  _fatbin_variables(target CMAKE_${language}_COMPILER_TARGET)
  _fatbin_variables(toolchain CMAKE_${language}_COMPILER_EXTERNAL_TOOLCHAIN)
  _fatbin_variables(sysroot CMAKE_SYSROOT_COMPILE CMAKE_SYSROOT)
  set(options "")
  # CUDA's headers serve no other targets, of which _fatbin_settle_host warns.
  if(NOT WIN32 AND NOT CMAKE_SIZEOF_VOID_P EQUAL 4)
    if(CMAKE_CROSSCOMPILING AND compiler AND NOT target)
      _fatbin_probe("${CALL}" "${compiler}" "[^\r\n]+" target "${compiler}" -dumpmachine)
    endif()
    set(names "--target;--gcc-toolchain;--sysroot")
    set(variables "target;toolchain;sysroot")
    foreach(option variable IN ZIP_LISTS names variables)
      if("${${variable}}" MATCHES "^[^;]+")
        list(APPEND options "${option}=${CMAKE_MATCH_0}")
      endif()
    endforeach()
  endif()
  set(${out_options} "${options}" PARENT_SCOPE)
endfunction()

function(_fatbin_prepare_clang name)
  _fatbin_refuse(${name} "clang cannot write the LTO IR that nvlink reads. Use COMPILER nvcc." LTO)
  _fatbin_find_clang(${name} clang)
  _fatbin_clang_toolkit_options(${name} toolkit)
  _fatbin_clang_target_options(${name} target)
  set(words ${toolkit} ${target})
  list(TRANSFORM words PREPEND --platform=)
  _fatbin_refer(${name} LAUNCHER launcher)
  _fatbin_define(${name}/clang CLANG "${clang}" WORDS "${words};--launcher=${launcher}")
endfunction()

function(_fatbin_compile_clang unit out_portable out_machine)
  _fatbin_get(${unit} NAME SOURCE ARCH)
  _fatbin_get(${SOURCE} STEM)
  _fatbin_get(${NAME}/clang CLANG WORDS)
  _fatbin_get(${NAME} CALL LABEL)
  set(
    question
    -x
    cuda
    --cuda-gpu-arch=sm_${ARCH}
    -nocudainc
    -nocudalib
    "-###"
    -E
    -
  )
  _fatbin_probe("${CALL}" "${CLANG}" "unsupported CUDA gpu" is_unknown "${CLANG}" ${question})
  if(is_unknown)
    set(otherwise "assemble it from an older architecture with PTX_ARCHITECTURE")
    if(ARCH MATCHES "[af]$")
      set(otherwise "use COMPILER nvcc")
    endif()
    _fatbin_fail(
      "${CALL}"
      "${CLANG} does not know sm_${ARCH}. Leave it out of ARCHITECTURES, set FATBIN_CLANG to a"
      "newer clang, or ${otherwise}."
    )
  endif()
  # clang 22 knows these GPUs of CUDA 13, and then picks the PTX of 12.9, which lacks them.
  if(ARCH MATCHES "^(88|110)[af]?$")
    list(APPEND WORDS --platform=--cuda-feature=+ptx90)
  endif()
  _fatbin_source_with_kernels(${unit} source path)
  _fatbin_add_compiler_step(
    ${unit}
    clang
    "${CLANG}"
    " with clang"
    image
    COMMAND "${source}" ${WORDS} --label=${LABEL}.${STEM}
    DEPENDS "${path}"
  )
  set(${out_portable} "${image}" PARENT_SCOPE)
  set(${out_machine} "" PARENT_SCOPE)
endfunction()

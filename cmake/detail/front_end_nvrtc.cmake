include_guard(GLOBAL)

_fatbin_register_front_end(nvrtc COMPILER VARIABLES FATBIN_NVRTC_LIBRARY)

function(_fatbin_prepare_nvrtc name)
  _fatbin_get(${name} CALL TOOLKIT KERNELS FATBIN_NVRTC_LIBRARY)
  _fatbin_get(${TOOLKIT} NVCC VERSION)
  set(library "${FATBIN_NVRTC_LIBRARY}")
  if(NOT library)
    string(REGEX MATCH "^[0-9]+" major "${VERSION}")
    _fatbin_toolkit_file(
      ${TOOLKIT}
      library
      libnvrtc.so.${major}
      libnvrtc.so
      nvrtc64_${major}0_0.dll
    )
  endif()
  if(NOT EXISTS "${library}")
    _fatbin_fail(
      "${CALL}"
      "COMPILER nvrtc needs libnvrtc, which was not found. Install the package cuda-nvrtc or the"
      "wheel nvidia-cuda-nvrtc beside ${NVCC}, or set FATBIN_NVRTC_LIBRARY."
    )
  endif()
  _fatbin_define(${name}/nvrtc LIBRARY "${library}")
  if(NOT KERNELS STREQUAL "")
    list(TRANSFORM KERNELS PREPEND --kernel=)
    _fatbin_write_words(${name} kernels.words "${KERNELS}" word file)
    _fatbin_define(${name}/nvrtc KERNELS_WORD ${word} KERNELS_FILE "${file}")
  endif()
endfunction()

function(_fatbin_compile_nvrtc unit out_portable out_machine)
  _fatbin_get(${unit} NAME SOURCE KERNELS)
  _fatbin_get(${SOURCE} FILE)
  _fatbin_get(${NAME}/nvrtc LIBRARY KERNELS_WORD KERNELS_FILE)
  set(words MAKES_OPTIX_IR COMMAND "${FILE}")
  if(NOT KERNELS STREQUAL "")
    list(APPEND words ${KERNELS_WORD} DEPENDS "${KERNELS_FILE}")
  endif()
  _fatbin_add_compiler_step(${unit} nvrtc "${LIBRARY}" " with NVRTC" image ${words})
  set(${out_portable} "${image}" PARENT_SCOPE)
  set(${out_machine} "" PARENT_SCOPE)
endfunction()

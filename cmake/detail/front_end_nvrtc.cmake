include_guard(GLOBAL)

_fatbin_register_front_end(nvrtc COMPILER VARIABLES FATBIN_NVRTC_LIBRARY)

function(_fatbin_prepare_nvrtc name)
  _fatbin_get(${name} CALL TOOLKIT FATBIN_NVRTC_LIBRARY)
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
endfunction()

function(_fatbin_compile_nvrtc unit out_portable out_machine)
  _fatbin_get(${unit} NAME SOURCE ARCH KERNELS)
  _fatbin_get(${SOURCE} FILE STEM)
  _fatbin_get(${NAME}/nvrtc LIBRARY)
  set(words MAKES_OPTIX_IR COMMAND "${FILE}")
  if(NOT KERNELS STREQUAL "")
    list(TRANSFORM KERNELS PREPEND --kernel=)
    _fatbin_write_words(${NAME} ${STEM}.${ARCH}.kernels "${KERNELS}" word file)
    list(APPEND words ${word} DEPENDS "${file}")
  endif()
  _fatbin_add_compiler_step(${unit} nvrtc "${LIBRARY}" " with NVRTC" image ${words})
  set(${out_portable} "${image}" PARENT_SCOPE)
  set(${out_machine} "" PARENT_SCOPE)
endfunction()

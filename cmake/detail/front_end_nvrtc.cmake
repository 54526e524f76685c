include_guard(GLOBAL)

_fatbin_register_front_end(nvrtc nvrtc)

function(_fatbin_prepare_nvrtc)
  string(REGEX MATCH "^[0-9]+" major "${toolkit_version}")
  _fatbin_toolkit_file(nvrtc libnvrtc.so.${major} libnvrtc.so nvrtc64_${major}0_0.dll)
  if(FATBIN_NVRTC_LIBRARY)
    set(nvrtc "${FATBIN_NVRTC_LIBRARY}")
  endif()
  if(NOT EXISTS "${nvrtc}")
    _fatbin_fail(
      "COMPILER nvrtc needs libnvrtc, which was not found. Install the package cuda-nvrtc or the"
      "wheel nvidia-cuda-nvrtc beside ${toolkit_nvcc}, or set FATBIN_NVRTC_LIBRARY."
    )
  endif()
  _fatbin_write_arch_list()
  return(PROPAGATE nvrtc)
endfunction()

function(_fatbin_compile_nvrtc source stem arch out_image)
  set(image "${stem}.${arch}.ptx")
  set(words "")
  if(arg_LTO)
    set(image "${stem}.${arch}.ltoir")
    set(words --lto)
  endif()
  cmake_path(GET source FILENAME file_name)
  _fatbin_add_step(
    nvrtc
    "${image}"
    "compiling ${file_name} for compute_${arch} with NVRTC"
    DEPFILE
    COMMAND
      "${source}"
      --arch=${arch}
      "--program=${nvrtc}"
      "--depfile=${image}.d"
      ${words}
      ${preprocessor_options}
      "${compile_options}"
    DEPENDS "${source}" "${nvrtc}"
  )
  set(${out_image} "${image}" PARENT_SCOPE)
endfunction()

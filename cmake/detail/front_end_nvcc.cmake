include_guard(GLOBAL)

_fatbin_register_front_end(nvcc nvcc)

function(_fatbin_prepare_nvcc)
  _fatbin_write_arch_list()
endfunction()

function(_fatbin_compile_nvcc source stem arch out_image)
  string(REGEX REPLACE "\\$<CONFIG>" "" path "${source}")
  if(path MATCHES "[$`\"]")
    _fatbin_fail(
      "nvcc lets a shell interpret the ${CMAKE_MATCH_0} in '${source}'."
      "Move the file to a path without it, or use COMPILER nvrtc."
    )
  endif()

  set(image "${stem}.${arch}.ptx")
  set(words "")
  if(arg_LTO)
    set(image "${stem}.${arch}.ltoir")
    list(APPEND words --lto)
    if(NOT "--ltoir" IN_LIST toolkit_options)
      list(APPEND words --no-ltoir-phase)
    endif()
  endif()
  if("--frandom-seed" IN_LIST toolkit_options)
    # Without it, a file with no external definition gets other names in every image.
    list(APPEND words "--compile-options=--frandom-seed=${name}.${stem}")
  endif()
  if(arg_HOST_COMPILER)
    list(APPEND words "--compile-options=-ccbin=${arg_HOST_COMPILER}")
  endif()
  _fatbin_keyword_list(LAUNCHER launcher)

  cmake_path(GET source FILENAME file_name)
  _fatbin_add_step(
    nvcc
    "${image}"
    "compiling ${file_name} for compute_${arch}"
    DEPFILE
    COMMAND
      "${source}"
      --arch=${arch}
      "--program=${toolkit_nvcc}"
      "--launcher=${launcher}"
      "--depfile=${image}.d"
      ${words}
      ${preprocessor_options}
      "${compile_options}"
    DEPENDS "${source}" "${toolkit_nvcc}"
  )
  set(${out_image} "${image}" PARENT_SCOPE)
endfunction()

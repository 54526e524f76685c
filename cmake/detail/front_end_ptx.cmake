include_guard(GLOBAL)

_fatbin_register_front_end(ptx .ptx)

function(_fatbin_prepare_ptx)
  _fatbin_refuse("PTX cannot take part in link-time optimisation. Give its source." LTO)
  _fatbin_refuse("PTX already says which instructions to use. Give its source." FAST_MATH)
endfunction()

function(_fatbin_compile_ptx source stem arch out_image)
  set(image "${stem}.${arch}.ptx")
  cmake_path(GET source FILENAME file_name)
  _fatbin_add_step(
    ptx
    "${image}"
    "reading ${file_name} for compute_${arch}"
    COMMAND "${source}" --arch=${arch}
    DEPENDS "${source}"
  )
  set(${out_image} "${image}" PARENT_SCOPE)
endfunction()

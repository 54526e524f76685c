include_guard(GLOBAL)

_fatbin_register_front_end(ptx EXTENSIONS .ptx)

function(_fatbin_prepare_ptx name)
  _fatbin_refuse(${name} "PTX cannot take part in link-time optimisation. Give its source." LTO)
  _fatbin_refuse(${name} "PTX already says which instructions to use. Give its source." FAST_MATH)
endfunction()

function(_fatbin_compile_ptx unit out_portable out_machine)
  _fatbin_get(${unit} MODULE SOURCE ARCH)
  _fatbin_get(${SOURCE} FILE STEM PREREQUISITES)
  set(image "${STEM}.${ARCH}.ptx")
  cmake_path(GET FILE FILENAME file_name)
  _fatbin_add_step(
    ${MODULE}
    ptx
    "${image}"
    "reading ${file_name} for compute_${ARCH}"
    COMMAND "${FILE}" --arch=${ARCH}
    DEPENDS "${FILE}" ${PREREQUISITES}
  )
  set(${out_portable} "${image}" PARENT_SCOPE)
  set(${out_machine} "" PARENT_SCOPE)
endfunction()

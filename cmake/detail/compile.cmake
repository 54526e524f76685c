include_guard(GLOBAL)

# Adds the rules of one unit. For each architecture that it serves, it defines the record
# <module>/<stem>@<arch>, with the front end's result in PORTABLE and any cubin in MACHINE.
function(_fatbin_compile_unit unit)
  _fatbin_get(${unit} MODULE SOURCE SERVED ASSEMBLED)
  _fatbin_get(${SOURCE} STEM FRONT_END)
  set(portable "")
  set(own_cubin "")
  cmake_language(CALL _fatbin_compile_${FRONT_END} ${unit} portable own_cubin)
  foreach(arch IN LISTS SERVED)
    set(cubin "${own_cubin}")
    if(portable MATCHES "\\.ptx$" AND arch IN_LIST ASSEMBLED)
      _fatbin_assemble(${unit} "${portable}" ${arch} cubin)
    endif()
    _fatbin_define(${MODULE}/${STEM}@${arch} PORTABLE "${portable}" MACHINE "${cubin}")
  endforeach()
endfunction()

function(_fatbin_assemble unit ptx arch out_cubin)
  _fatbin_get(${unit} MODULE NAME SOURCE LAYERS)
  _fatbin_get(${SOURCE} STEM)
  _fatbin_get(${NAME} CALL TOOLKIT)
  _fatbin_toolkit_program("${CALL}" ${TOOLKIT} ptxas ptxas)
  _fatbin_ptxas_words(${MODULE} options)
  set(cubin "${STEM}.${arch}.cubin")
  _fatbin_add_step(
    ${MODULE}
    ptxas
    "${cubin}"
    "assembling ${STEM} for sm_${arch}"
    LAYERS ${LAYERS}
    COMMAND "${ptx}" --arch=${arch} "--program=${ptxas}" ${options}
    DEPENDS "${ptx}" "${ptxas}"
  )
  set(${out_cubin} "${cubin}" PARENT_SCOPE)
endfunction()

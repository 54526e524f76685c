include_guard(GLOBAL)

# Adds the rules that take one source to an image per architecture. It sets portable_<stem>_<arch>
# to the front end's result, and machine_<stem>_<arch> to the cubin for each of `assembled`.
function(_fatbin_compile_source source stem assembled)
  _fatbin_front_end_for("${source}" front_end)
  foreach(arch IN LISTS architectures)
    _fatbin_front_end_architecture(${arch} compiled)
    if(NOT DEFINED image_for_${compiled})
      cmake_language(
        CALL _fatbin_compile_${front_end}
        "${source}"
        ${stem}
        ${compiled}
        image_for_${compiled}
      )
    endif()
    set(image "${image_for_${compiled}}")
    set(portable_${stem}_${arch} "${image}" PARENT_SCOPE)
    if(image MATCHES "\\.cubin$")
      # A front end that goes straight to machine code has only its source to offer the JIT.
      set(portable_${stem}_${arch} "${source}" PARENT_SCOPE)
    elseif(image MATCHES "\\.ptx$" AND arch IN_LIST assembled)
      _fatbin_assemble("${image}" ${stem} ${arch} image)
    endif()
    set(machine_${stem}_${arch} "${image}" PARENT_SCOPE)
  endforeach()
endfunction()

function(_fatbin_assemble ptx stem arch out_cubin)
  _fatbin_toolkit_program(ptxas ptxas)
  set(cubin "${stem}.${arch}.cubin")
  _fatbin_add_step(
    ptxas
    "${cubin}"
    "assembling ${stem} for sm_${arch}"
    COMMAND "${ptx}" --arch=${arch} "--program=${ptxas}" "${compile_options}" "${ptxas_options}"
    DEPENDS "${work}/${ptx}" "${ptxas}"
  )
  set(${out_cubin} "${cubin}" PARENT_SCOPE)
endfunction()

# Compiles one source and packs its images into `output`.
function(_fatbin_add_single_source source stem output)
  _fatbin_compile_source("${source}" ${stem} "${real}")
  foreach(arch IN LISTS architectures)
    set(machine "${machine_${stem}_${arch}}")
    set(portable "${portable_${stem}_${arch}}")
    if(arg_LTO)
      _fatbin_add_image(${arch} "${portable}")
      continue()
    endif()
    if(arch IN_LIST real AND portable MATCHES "\\.ptx$")
      _fatbin_add_image(${arch} "${machine}")
    elseif(arch IN_LIST real)
      _fatbin_add_image(auto "${machine}")
    endif()
    if(arch IN_LIST virtual)
      _fatbin_front_end_architecture(${arch} compiled)
      _fatbin_add_image(${compiled} "${portable}")
    endif()
  endforeach()
  _fatbin_add_pack_rule(${stem} "${output}")
endfunction()

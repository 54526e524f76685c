include_guard(GLOBAL)

# A fatbin with the keyword IMAGE is one bare image in place of a container.

# `record` is a fatbin or an addition to one. Flags that serve other targets too pass, as with nvcc.
function(_fatbin_refuse_assembling record image)
  _fatbin_get(${record} CALL COMPILE_OPTIONS)
  _fatbin_refuse(${record} "IMAGE ${image} is not assembled." PTXAS_OPTIONS PTX_ARCHITECTURE)
  if(COMPILE_OPTIONS MATCHES "-Xptxas|--ptxas-options|-Xcuda-ptxas|--?maxrregcount")
    _fatbin_warn("${CALL}" "'${CMAKE_MATCH_0}' has no effect, since IMAGE ${image} is not assembled.")
  endif()
endfunction()

function(_fatbin_check_image name)
  _fatbin_get(${name} CALL IMAGE RELOCATABLE LTO)
  _fatbin_check_choice("${CALL}" IMAGE "${IMAGE}" ptx cubin optix-ir)
  set(
    of_containers
    COMPRESS
    INCLUDE_FILE
    FATBIN_OPTIONS
    NO_PTX
    NO_CUBIN
  )
  _fatbin_refuse(${name} "IMAGE makes no container." ${of_containers})
  if(NOT IMAGE STREQUAL "cubin")
    _fatbin_refuse_assembling(${name} ${IMAGE})
  endif()
  if(IMAGE STREQUAL "optix-ir")
    _fatbin_refuse(${name} "OptiX IR cannot be linked." LTO)
  elseif(RELOCATABLE)
    _fatbin_refuse(${name} "a RELOCATABLE library would be LTO IR, not ${IMAGE}." LTO)
  endif()
endfunction()

# That of the result, with its dot.
function(_fatbin_extension name out_extension)
  _fatbin_get(${name} IMAGE)
  string(REPLACE "-" "" extension "${IMAGE}")
  if(extension STREQUAL "")
    set(extension fatbin)
  endif()
  set(${out_extension} .${extension} PARENT_SCOPE)
endfunction()

# The one of `architectures` that the image is for. Of the project's, that is the lowest.
function(_fatbin_image_architecture name architectures out_real out_virtual)
  _fatbin_get(${name} CALL IMAGE ARCHITECTURES)
  _fatbin_get_target(${name} CUDA_ARCHITECTURES)
  if(architectures MATCHES ";" AND (ARCHITECTURES OR CUDA_ARCHITECTURES))
    list(JOIN architectures ", " named)
    set(advice "Name only the lowest, which serves all later GPUs too.")
    if(IMAGE STREQUAL "cubin")
      set(advice "Give each an add_fatbin of its own, or drop IMAGE to get one fatbin for all.")
    endif()
    _fatbin_fail("${CALL}" "IMAGE ${IMAGE} is for one architecture, not for ${named}. ${advice}")
  endif()
  if(IMAGE STREQUAL "cubin" AND ARCHITECTURES MATCHES "^(compute_[^;]+|[^;]+-virtual)$")
    _fatbin_fail("${CALL}" "'${ARCHITECTURES}' stands for PTX. Use IMAGE ptx, or name a GPU like 90.")
  endif()
  list(GET architectures 0 real)
  set(virtual "")
  if(NOT IMAGE STREQUAL "cubin")
    set(virtual ${real})
    set(real "")
  endif()
  set(${out_real} "${real}" PARENT_SCOPE)
  set(${out_virtual} "${virtual}" PARENT_SCOPE)
endfunction()

function(_fatbin_check_image_shape name shape)
  _fatbin_get(${name} CALL IMAGE LTO)
  if(IMAGE STREQUAL "" OR shape STREQUAL "single")
    return()
  elseif(NOT shape STREQUAL "linked")
    _fatbin_refuse(${name} "the images are compiled already. 'fatbin extract' gives them." IMAGE)
  elseif(IMAGE STREQUAL "optix-ir")
    _fatbin_fail("${CALL}" "OptiX IR cannot be linked. Give each source an add_fatbin of its own.")
  elseif(IMAGE STREQUAL "ptx" AND NOT LTO)
    _fatbin_fail(
      "${CALL}"
      "nvlink gives PTX only under LTO. Add that, or give each source an add_fatbin of its own."
    )
  endif()
endfunction()

# In place of the packing. `image` is the one file that would have been packed.
function(_fatbin_add_image_rule module image output)
  _fatbin_get(${module} NAME LAYERS)
  _fatbin_get(${NAME} CALL IMAGE TOOL WORK FILES)
  _fatbin_extension(${NAME} extension)
  if(NOT image MATCHES "\\${extension}$|^part.*\\.fatbin$")
    list(GET FILES 0 file)
    set(advice "")
    if(IMAGE STREQUAL "optix-ir")
      set(advice "That needs a .cu file, and COMPILER nvcc or nvrtc.")
    endif()
    _fatbin_fail("${CALL}" "the front end for '${file}' cannot make the IMAGE ${IMAGE}." ${advice})
  endif()
  _fatbin_layer_words(${NAME} "${LAYERS}" FALSE words option_files)
  _fatbin_in_work("${WORK}" "${image};${option_files}" files)
  cmake_path(GET output FILENAME output_name)
  _fatbin_add_rule(
    ${NAME}
    "writing ${output_name}"
    OUTPUT "${output}"
    COMMAND "${TOOL}" step pack "--bare=${image}" "--packer=--create=${output}" ${words}
    DEPENDS "${TOOL}" ${files}
  )
endfunction()

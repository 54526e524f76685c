include_guard(GLOBAL)

# Splits a fatbin into a module for each set of additions that its architectures have.

# The module of those of the fatbin's architectures, `gpus`, that have these additions.
function(_fatbin_plan_part name additions gpus out_module)
  _fatbin_get(${name} CALL COMMON_SOURCES WORK REAL VIRTUAL)
  _fatbin_field_of_each("${additions}" LAYER layers)
  _fatbin_field_of_each("${additions}" SOURCE_RECORDS sources)
  list(PREPEND sources ${COMMON_SOURCES})
  list(REMOVE_DUPLICATES sources)
  _fatbin_field_of_each("${sources}" FILE files)
  _fatbin_choose_shape(${name} "${files}" shape)
  list(JOIN gpus ", " named)
  if(NOT sources)
    _fatbin_fail("${CALL}" "it has no source for ${named}. Add one, or SUPPORTED_ARCHITECTURES.")
  elseif(NOT shape MATCHES "single|linked")
    _fatbin_fail(
      "${CALL}"
      "fatbin_for_architectures takes neither finished images nor an LTO library of several"
      "sources, as for ${named}. Give those an add_fatbin of their own."
    )
  endif()

  _fatbin_check_image_shape(${name} ${shape})

  set(others ${REAL} ${VIRTUAL})
  list(REMOVE_ITEM others ${gpus})
  list(REMOVE_ITEM REAL "" ${others})
  list(REMOVE_ITEM VIRTUAL "" ${others})
  string(JOIN - part part ${layers})
  string(REPLACE addition "" part ${part})
  if(shape STREQUAL "linked")
    _fatbin_ptx_after_link(${name} "${REAL}" "${VIRTUAL}" VIRTUAL)
    _fatbin_sort_architectures(gpus ${REAL} ${VIRTUAL})
    list(APPEND layers linked)
  endif()
  _fatbin_front_end_architectures(${name} "${gpus}" compiled)
  set(module ${name}/${part})
  _fatbin_define(
    ${module}
    NAME ${name}
    PART .${part}
    SHAPE ${shape}
    SOURCE_RECORDS "${sources}"
    ADDITIONS "${additions}"
    LAYERS "all;${layers}"
    OUTPUT "${WORK}/${part}.fatbin"
    GPUS "${gpus}"
    REAL "${REAL}"
    VIRTUAL "${VIRTUAL}"
    COMPILED "${compiled}"
  )
  set(${out_module} ${module} PARENT_SCOPE)
endfunction()

function(_fatbin_plan_parts name out_modules)
  _fatbin_get(${name} GPUS)
  _fatbin_announce_missed_additions(${name})
  set(choices "")
  foreach(arch IN LISTS GPUS)
    _fatbin_additions_for(${name} ${arch} additions)
    string(JOIN "|" choice for ${additions})
    list(APPEND choices "${choice}")
  endforeach()
  set(distinct "${choices}")
  list(REMOVE_DUPLICATES distinct)
  set(modules "")
  foreach(wanted IN LISTS distinct)
    set(gpus "")
    foreach(arch choice IN ZIP_LISTS GPUS choices)
      if(choice STREQUAL wanted)
        list(APPEND gpus ${arch})
      endif()
    endforeach()
    string(REPLACE "|" ";" additions "${wanted}")
    list(POP_FRONT additions)
    _fatbin_plan_part(${name} "${additions}" "${gpus}" module)
    list(APPEND modules ${module})
  endforeach()
  set(${out_modules} "${modules}" PARENT_SCOPE)
endfunction()

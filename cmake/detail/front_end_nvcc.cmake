include_guard(GLOBAL)

_fatbin_register_front_end(nvcc COMPILER)

function(_fatbin_prepare_nvcc name)
  _fatbin_get(${name} CALL TOOLKIT LTO IMAGE SOURCE_RECORDS)
  foreach(source IN LISTS SOURCE_RECORDS)
    _fatbin_get(${source} FILE FRONT_END)
    string(REPLACE "$<CONFIG>" "" path "${FILE}")
    if(FRONT_END STREQUAL "nvcc" AND path MATCHES "[$`\"]")
      _fatbin_fail(
        "${CALL}"
        "nvcc lets a shell interpret the ${CMAKE_MATCH_0} in '${FILE}'."
        "Move the file to a path without it, or use COMPILER nvrtc."
      )
    endif()
  endforeach()

  _fatbin_get(${TOOLKIT} NVCC NVCC_OPTIONS)
  _fatbin_refer(${name} LAUNCHER launcher)
  set(words "--launcher=${launcher}")
  if(LTO AND NOT "--ltoir" IN_LIST NVCC_OPTIONS)
    list(APPEND words --no-ltoir-phase)
  endif()
  if(IMAGE STREQUAL "ptx")
    list(APPEND words --bare-ptx)
  endif()
  if("--frandom-seed" IN_LIST NVCC_OPTIONS)
    list(APPEND words --has-random-seed)
  endif()
  _fatbin_define(${name}/nvcc NVCC "${NVCC}" WORDS "${words}")
endfunction()

function(_fatbin_compile_nvcc unit out_portable out_machine)
  _fatbin_get(${unit} NAME SOURCE)
  _fatbin_get(${SOURCE} STEM)
  _fatbin_get(${NAME}/nvcc NVCC WORDS)
  _fatbin_get(${NAME} LABEL)
  _fatbin_source_with_kernels(${unit} source path)
  _fatbin_add_compiler_step(
    ${unit}
    nvcc
    "${NVCC}"
    ""
    image
    COMMAND "${source}" ${WORDS} --label=${LABEL}.${STEM}
    DEPENDS "${path}"
    MAKES_OPTIX_IR
  )
  set(${out_portable} "${image}" PARENT_SCOPE)
  set(${out_machine} "" PARENT_SCOPE)
endfunction()

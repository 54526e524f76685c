include_guard(GLOBAL)

# All that is generated here depends only on the macros of a matrix. Its values are in the tables
# that the tool writes, so that a new one compiles no host code.

# Empty for a file, and for a fatbin without variants.
function(_fatbin_macros_of_embedded item out_macros)
  set(FATBIN_VARIANT_MACROS "")
  if(TARGET "${item}")
    _fatbin_get_target(${item} FATBIN_VARIANT_MACROS)
  endif()
  set(${out_macros} "${FATBIN_VARIANT_MACROS}" PARENT_SCOPE)
endfunction()

function(_fatbin_variant_header_keys macros solid out_keys)
  list(LENGTH macros count)
  set(arguments "")
  foreach(number RANGE 1 ${count})
    list(APPEND arguments fatbin_value${number})
  endforeach()
  list(JOIN arguments ", const char *" parameters)
  list(JOIN arguments ", " arguments)
  list(JOIN macros ", " macros)
  set(keys SOLID 0)
  if(solid)
    set(keys SOLID 1)
  endif()
  list(APPEND keys COUNT ${count} MACROS "${macros}")
  list(APPEND keys PARAMETERS "const char *${parameters}" ARGUMENTS "${arguments}")
  set(${out_keys} "${keys}" PARENT_SCOPE)
endfunction()

# A solid matrix is a pack of its own.
function(_fatbin_add_variant_unpacker request embedding folder)
  _fatbin_get(${request} CONSUMER EXTENSION)
  _fatbin_get(${embedding} NAME SUFFIX)
  _fatbin_render_pack_reader(${CONSUMER} ${embedding} reader)
  _fatbin_render(unpack_variants.c.in functions PACK ${NAME} NAME ${NAME} TAG ${SUFFIX})
  set(file "${folder}/${NAME}.unpack.${EXTENSION}")
  _fatbin_write("${file}" "${reader}${functions}")
  _fatbin_define(${embedding} UNPACKER "${file}")
  _fatbin_add_unpacker(${request} ${embedding})
endfunction()

include_guard(GLOBAL)

# The matrix of a fatbin's variants. A row is the values of one variant, each after a line break.
# The rules of all variants are one set, in which @FATBIN_VARIANT@ stands for a variant's key.

function(_fatbin_check_variant_macro call macro macros)
  if(NOT macro MATCHES "^[A-Za-z_][A-Za-z0-9_]*$")
    _fatbin_fail("${call}" "'${macro}' is not a name for a variant's macro.")
  elseif(macro IN_LIST macros)
    _fatbin_fail("${call}" "the variants have the macro ${macro} twice.")
  endif()
endfunction()

function(_fatbin_check_variant_value call macro value)
  string(REGEX MATCHALL "\\[" opened "${value}")
  string(REGEX MATCHALL "]" closed "${value}")
  string(LENGTH "${opened}" opened)
  string(LENGTH "${closed}" closed)
  set(fault "")
  if(value STREQUAL "")
    set(fault "is empty")
  elseif(value MATCHES "[\r\n\t]")
    set(fault "has a line break or a tab")
  elseif(value MATCHES ";|\\\\ *$" OR NOT opened EQUAL closed)
    set(fault "has a semicolon, a lone square bracket or a final backslash, which CMake misreads")
  elseif(value MATCHES "\\$<")
    set(fault "has a generator expression, which cannot name a variant")
  endif()
  if(NOT fault STREQUAL "")
    _fatbin_fail("${call}" "the value '${value}' of ${macro} ${fault}.")
  endif()
endfunction()

# `words` are a macro and its values.
function(
  _fatbin_multiply_variants
  call
  words
  macros
  rows
  out_macros
  out_rows
)
  list(POP_FRONT words macro)
  if("${words}" STREQUAL "")
    _fatbin_fail(
      "${call}"
      "VARIANT needs a macro and at least one value. Is a variable unset?"
      "A macro with the name of a keyword needs its -D, as in VARIANT -DDEBUG 0 1."
    )
  endif()
  string(REGEX REPLACE "^-D" "" macro "${macro}")
  _fatbin_check_variant_macro("${call}" "${macro}" "${macros}")
  set(values "")
  foreach(value IN LISTS words)
    _fatbin_check_variant_value("${call}" ${macro} "${value}")
    if("\n${value}" IN_LIST values)
      _fatbin_fail("${call}" "VARIANT ${macro} has the value '${value}' twice.")
    endif()
    list(APPEND values "\n${value}")
  endforeach()

  set(product "")
  foreach(row IN LISTS rows)
    list(TRANSFORM values PREPEND "${row}" OUTPUT_VARIABLE longer)
    list(APPEND product "${longer}")
  endforeach()
  if(macros STREQUAL "")
    set(product "${values}")
  endif()
  list(APPEND macros ${macro})
  set(${out_macros} "${macros}" PARENT_SCOPE)
  set(${out_rows} "${product}" PARENT_SCOPE)
endfunction()

# A regular expression for the rows that have each <macro>=<value> of `words`.
function(_fatbin_variant_pattern call words macros out_pattern)
  if(words STREQUAL "")
    _fatbin_fail("${call}" "EXCLUDE_VARIANT needs at least one <macro>=<value>.")
  endif()
  set(pattern "")
  foreach(macro IN LISTS macros)
    set(own "${words}")
    list(FILTER own INCLUDE REGEX "^${macro}=")
    list(FILTER words EXCLUDE REGEX "^${macro}=")
    if(own MATCHES ";")
      _fatbin_fail("${call}" "EXCLUDE_VARIANT names ${macro} twice. Repeat the keyword for each.")
    elseif(own MATCHES "^${macro}=(.*)$")
      string(REGEX REPLACE "[][.*+?^$()|\\\\]" "\\\\\\0" value "${CMAKE_MATCH_1}")
      string(APPEND pattern "\n${value}")
    else()
      string(APPEND pattern "\n[^\n]*")
    endif()
  endforeach()
  if(NOT words STREQUAL "")
    list(JOIN macros ", " macros)
    _fatbin_fail("${call}" "'${words}' is not <macro>=<value> for a macro of a variant: ${macros}.")
  endif()
  set(${out_pattern} "^${pattern}$" PARENT_SCOPE)
endfunction()

# A name for files. It depends on no other variant, and differs from theirs in more than case.
function(_fatbin_variant_key row out_key)
  string(SUBSTRING "${row}" 1 64 text)
  string(REPLACE "\n" "-" key "${text}")
  if(NOT row MATCHES "^[a-z0-9_\n]+$" OR NOT row STREQUAL "\n${text}")
    string(REGEX REPLACE "[^A-Za-z0-9_-]+" "_" key "${key}")
    string(MD5 hash "${row}")
    string(SUBSTRING ${hash} 0 10 hash)
    string(APPEND key -${hash})
  endif()
  set(${out_key} "${key}" PARENT_SCOPE)
endfunction()

# `uses` are the records with the KEYWORD and the WORDS of each VARIANT and EXCLUDE_VARIANT. Defines
# VARIANT_MACROS, VARIANT_ROWS and VARIANT_KEYS.
function(_fatbin_settle_variants name uses)
  _fatbin_get(${name} CALL VARIANTS_FILE)
  _fatbin_field_of_each("${uses}" KEYWORD keywords)
  if(keywords MATCHES "VARIANTS_FILE.*VARIANTS_FILE")
    _fatbin_fail("${CALL}" "VARIANTS_FILE can be given only once.")
  endif()
  set(macros "")
  set(rows "")
  if(NOT VARIANTS_FILE STREQUAL "")
    _fatbin_read_variants_file("${CALL}" "${VARIANTS_FILE}" macros rows)
  endif()
  set(exclusions "")
  foreach(use IN LISTS uses)
    _fatbin_get(${use} KEYWORD WORDS)
    if(
      WORDS MATCHES ";((EXCLUDED?_?)?VARIANTS?(_?FILES?)?|EXCLUDE|KERNEL|SOURCE|ARCHITECTURE)(;|$)"
    )
      _fatbin_fail("${CALL}" "unknown keyword '${CMAKE_MATCH_1}'. If it is a value, use VARIANTS_FILE.")
    elseif(KEYWORD STREQUAL "VARIANT")
      _fatbin_multiply_variants("${CALL}" "${WORDS}" "${macros}" "${rows}" macros rows)
    elseif(KEYWORD STREQUAL "EXCLUDE_VARIANT")
      list(APPEND exclusions ${use})
    endif()
  endforeach()

  set(all_rows "${rows}")
  foreach(use IN LISTS exclusions)
    _fatbin_get(${use} WORDS)
    _fatbin_variant_pattern("${CALL}" "${WORDS}" "${macros}" pattern)
    set(matching "${all_rows}")
    list(FILTER matching INCLUDE REGEX "${pattern}")
    if(matching STREQUAL "")
      list(JOIN WORDS " " text)
      _fatbin_warn("${CALL}" "EXCLUDE_VARIANT ${text} matches no variant. Is a value mistyped?")
    endif()
    list(FILTER rows EXCLUDE REGEX "${pattern}")
  endforeach()
  if(rows STREQUAL "")
    _fatbin_fail("${CALL}" "EXCLUDE_VARIANT leaves no variant to build.")
  endif()
  _fatbin_refuse(${name} "it holds one fatbin, and there are variants." INCLUDE_FILE)

  set(keys "")
  foreach(row IN LISTS rows)
    _fatbin_variant_key("${row}" key)
    list(APPEND keys ${key})
  endforeach()
  _fatbin_define(${name} VARIANT_MACROS "${macros}" VARIANT_ROWS "${rows}" VARIANT_KEYS "${keys}")
endfunction()

# The fatbins of the variants lie beside their `list`. Gives their path, and all of them.
function(_fatbin_variant_files name list out_pattern out_files)
  _fatbin_get(${name} VARIANT_KEYS)
  cmake_path(REMOVE_EXTENSION list LAST_ONLY)
  list(TRANSFORM VARIANT_KEYS PREPEND "${list}-")
  _fatbin_extension(${name} extension)
  list(TRANSFORM VARIANT_KEYS APPEND ${extension})
  set(${out_pattern} "${list}-@FATBIN_VARIANT@${extension}" PARENT_SCOPE)
  set(${out_files} "${VARIANT_KEYS}" PARENT_SCOPE)
endfunction()

# The macros are in a header and not on the command line, since nvcc reads CUDA's own headers before
# it, and those have names like T.
function(_fatbin_write_variant_headers name work)
  _fatbin_get(${name} VARIANT_MACROS VARIANT_ROWS VARIANT_KEYS)
  _fatbin_render(variant.h.in template)
  _fatbin_expand_configs("${work}" folders)
  foreach(row key IN ZIP_LISTS VARIANT_ROWS VARIANT_KEYS)
    string(REGEX MATCHALL "[^\n]+" values "${row}")
    set(text "")
    foreach(macro value IN ZIP_LISTS VARIANT_MACROS values)
      string(CONFIGURE "${template}" definition @ONLY)
      string(APPEND text "${definition}")
    endforeach()
    foreach(folder IN LISTS folders)
      file(CONFIGURE OUTPUT "${folder}/${key}/fatbin_variant.h" CONTENT "@text@" @ONLY)
    endforeach()
  endforeach()
endfunction()

# The list is written anew whenever a variant has changed, so it stands for them all.
function(_fatbin_add_variant_list name)
  _fatbin_get(${name} VARIANT_MACROS VARIANT_ROWS VARIANT_KEYS)
  _fatbin_get_target(${name} FATBIN_FILE FATBIN_VARIANT_FILES)
  cmake_path(GET FATBIN_FILE STEM LAST_ONLY stem)
  _fatbin_extension(${name} extension)
  string(REGEX REPLACE "[\"\\\\]" "\\\\\\0" rows "${VARIANT_ROWS}")
  set(items "")
  foreach(row key IN ZIP_LISTS rows VARIANT_KEYS)
    string(SUBSTRING "${row}" 1 -1 row)
    string(REPLACE "\n" "\", \"" row "${row}")
    list(APPEND items "{\"values\": [\"${row}\"], \"file\": \"${stem}-${key}${extension}\"}")
  endforeach()
  list(JOIN items ",\n    " variants)
  list(JOIN VARIANT_MACROS "\", \"" macros)
  _fatbin_render(variants.json.in text)
  string(CONFIGURE "${text}" text @ONLY)
  set(draft "${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin.dir/variants.json")
  _fatbin_write("${draft}" "${text}")
  add_custom_command(
    OUTPUT "${FATBIN_FILE}"
    COMMAND "${CMAKE_COMMAND}" -E copy "${draft}" "${FATBIN_FILE}"
    DEPENDS "${draft}" ${FATBIN_VARIANT_FILES}
    COMMENT "${name}: listing the variants"
    VERBATIM
  )
endfunction()

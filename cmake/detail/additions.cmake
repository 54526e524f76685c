include_guard(GLOBAL)

# What differs among the architectures of a fatbin. A pattern is like 90, 90a, 100f or 80+.
#
# An addition is the record of one call of fatbin_for_architectures: its keywords, its PATTERNS, the
# name of its LAYER of options, and later its SOURCE_RECORDS.

function(_fatbin_read_architecture_patterns call spellings out_patterns)
  string(REGEX MATCHALL "[^;, \\\\]+" spellings "${spellings}")
  if(spellings STREQUAL "")
    _fatbin_fail("${call}" "name at least one architecture. Is a variable unset?")
  endif()
  set(patterns "")
  foreach(spelling IN LISTS spellings)
    if(NOT spelling MATCHES "^(sm_)?([0-9]+)\\.?([0-9][af+]?)$")
      _fatbin_fail(
        "${call}"
        "'${spelling}' does not name architectures. Write it like 90, 90a or 100f, or like 80+ for"
        "that one and all later ones."
      )
    endif()
    list(APPEND patterns ${CMAKE_MATCH_2}${CMAKE_MATCH_3})
  endforeach()
  set(${out_patterns} "${patterns}" PARENT_SCOPE)
endfunction()

# What code for `pattern` is built as where the project asks for `arch`, or nothing.
function(_fatbin_serving_architecture pattern arch out_arch)
  string(REGEX MATCH "^(([0-9]+)[0-9])(.?) (([0-9]+)[0-9])(.?)$" parts "${pattern} ${arch}")
  set(suffix "${CMAKE_MATCH_3}")
  set(number ${CMAKE_MATCH_4})
  set(result "")
  if(number LESS CMAKE_MATCH_1 OR NOT (suffix STREQUAL "+" OR CMAKE_MATCH_2 EQUAL CMAKE_MATCH_5))
    set(result "")
  elseif(suffix STREQUAL "a" AND number EQUAL CMAKE_MATCH_1)
    set(result ${pattern})
  elseif(suffix STREQUAL "f" AND number STREQUAL arch)
    set(result ${number}f)
  elseif(NOT suffix STREQUAL "a")
    set(result ${arch})
  endif()
  set(${out_arch} "${result}" PARENT_SCOPE)
endfunction()

# The ways in which `patterns` serve `arch`, from the one for most GPUs to the one with most features.
function(_fatbin_serving_architectures patterns arch out_architectures)
  set(choices "")
  foreach(pattern IN LISTS patterns)
    _fatbin_serving_architecture(${pattern} ${arch} choice)
    list(APPEND choices ${choice})
  endforeach()
  string(REGEX MATCH "^[0-9]+" number ${arch})
  set(sorted "")
  foreach(choice IN ITEMS ${number} ${number}f ${number}a)
    if(choice IN_LIST choices)
      list(APPEND sorted ${choice})
    endif()
  endforeach()
  set(${out_architectures} "${sorted}" PARENT_SCOPE)
endfunction()

# Machine code gets most features, and PTX serves most GPUs. No GPU is lost that the code supports.
function(
  _fatbin_keep_supported
  patterns
  real
  virtual
  out_real
  out_virtual
)
  set(kept "")
  foreach(arch IN LISTS real)
    _fatbin_serving_architectures("${patterns}" ${arch} choices)
    string(REGEX MATCH "[^;]+$" best "${choices}")
    list(APPEND kept ${best})
    # From 100 on, a generation has further GPUs, which do not run code with the suffix a.
    if(choices MATCHES "([0-9][0-9][0-9]f?);[0-9]+a$")
      list(APPEND kept ${CMAKE_MATCH_1})
    endif()
  endforeach()
  _fatbin_sort_architectures(kept ${kept})
  set(${out_real} "${kept}" PARENT_SCOPE)

  set(kept "")
  foreach(arch IN LISTS virtual)
    _fatbin_serving_architectures("${patterns}" ${arch} choices)
    string(REGEX MATCH "^[^;]+" widest "${choices}")
    list(APPEND kept ${widest})
  endforeach()
  _fatbin_sort_architectures(kept ${kept})
  set(${out_virtual} "${kept}" PARENT_SCOPE)
endfunction()

function(_fatbin_settle_additions name)
  _fatbin_get_target(${name} _FATBIN_ADDITIONS)
  _fatbin_define(${name} ADDITIONS "${_FATBIN_ADDITIONS}")
endfunction()

# An architecture has an addition if it is a GPU of a pattern, with at least those features.
function(_fatbin_additions_for name arch out_additions)
  _fatbin_get(${name} ADDITIONS)
  string(REGEX MATCH "^[0-9]+" number ${arch})
  set(additions "")
  foreach(addition IN LISTS ADDITIONS)
    _fatbin_get(${addition} PATTERNS)
    foreach(pattern IN LISTS PATTERNS)
      _fatbin_serving_architecture(${pattern} ${arch} served)
      if(served STREQUAL arch AND (pattern MATCHES "[^0-9]$" OR pattern EQUAL number))
        list(APPEND additions ${addition})
        break()
      endif()
    endforeach()
  endforeach()
  set(${out_additions} "${additions}" PARENT_SCOPE)
endfunction()

# An addition for a GPU that is not built is idle by design. One for 90a beside a plain 90 is not.
function(_fatbin_announce_missed_additions name)
  _fatbin_get(${name} ADDITIONS GPUS REAL)
  foreach(addition IN LISTS ADDITIONS)
    _fatbin_get(${addition} CALL PATTERNS)
    foreach(pattern IN LISTS PATTERNS)
      string(REGEX REPLACE "[af]$" "" number ${pattern})
      if(NOT pattern IN_LIST REAL AND NOT ${number}a IN_LIST GPUS AND number IN_LIST REAL)
        _fatbin_warn(
          "${CALL}"
          "it has no effect for ${pattern}, since the fatbin is built for ${number}."
          "Name ${pattern} in its ARCHITECTURES or SUPPORTED_ARCHITECTURES."
        )
      endif()
    endforeach()
  endforeach()
endfunction()

# The words that give a step the PTXAS_OPTIONS of a module.
function(_fatbin_ptxas_words module out_words)
  _fatbin_get(${module} NAME ADDITIONS)
  _fatbin_keyword_word(${NAME} PTXAS_OPTIONS ptxas-options words)
  foreach(addition IN LISTS ADDITIONS)
    _fatbin_get(${addition} LAYER)
    _fatbin_refer(${NAME} PTXAS_OPTIONS_${LAYER} options)
    list(APPEND words "--ptxas-options=${options}")
  endforeach()
  set(${out_words} "${words}" PARENT_SCOPE)
endfunction()

include_guard(GLOBAL)

# Messages start with the call that they are about, such as "embed_fatbin(app)".
function(_fatbin_fail call)
  list(JOIN ARGN " " text)
  message(FATAL_ERROR "${call}: ${text}")
endfunction()

function(_fatbin_warn call)
  list(JOIN ARGN " " text)
  message(WARNING "${call}: ${text}")
endfunction()

# Checks what cmake_parse_arguments left in the variables that start with `prefix`. A mistyped
# keyword after a list becomes an item of it, so the lists in `searched` are searched for one too.
function(
  _fatbin_check_keywords
  call
  prefix
  switches
  values
  lists
  searched
)
  set(strays "${${prefix}_UNPARSED_ARGUMENTS}")
  foreach(keyword IN LISTS searched)
    _fatbin_bare_capitals("${${prefix}_${keyword}}" words)
    # These start the name of a GPU, as in RTX 4090.
    list(FILTER words EXCLUDE REGEX "^(RTX|GTX|NVIDIA)$")
    list(APPEND strays ${words})
  endforeach()
  if(NOT strays STREQUAL "")
    list(GET strays 0 stray)
    string(JOIN ", " keywords ${lists} ${values} ${switches})
    set(advice "The keywords are ${keywords}.")
    if("SOURCES" IN_LIST lists AND stray MATCHES "^(SOLID|LARGE|FORMAT)$")
      set(advice "Give it to embed_fatbin.")
    elseif("SOURCES" IN_LIST lists AND stray MATCHES "\\.[a-z]+$")
      set(advice "Put SOURCES before the files.")
    endif()
    _fatbin_fail("${call}" "unknown keyword '${stray}'. ${advice}")
  endif()
  foreach(keyword IN LISTS values lists)
    if(keyword IN_LIST values AND keyword IN_LIST ${prefix}_KEYWORDS_MISSING_VALUES)
      _fatbin_fail("${call}" "${keyword} needs a value.")
    elseif("${${prefix}_${keyword}}" MATCHES "[\r\n]")
      _fatbin_fail(
        "${call}"
        "${keyword} holds a line break, which no build tool can pass on. Remove it."
      )
    endif()
  endforeach()
endfunction()

# The items that look like keywords, and are neither a target, a file nor the value of an option.
function(_fatbin_bare_capitals items out_words)
  string(
    REGEX REPLACE "(^|;)(-[DUIeL]|--(un)?define-macro|--entries|-include|--pre-include);[A-Z_]+"
    ""
    items
    "${items}"
  )
  list(FILTER items INCLUDE REGEX "^[A-Z][A-Z_]+$")
  set(words "")
  foreach(item IN LISTS items)
    if(NOT TARGET "${item}" AND NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${item}")
      list(APPEND words "${item}")
    endif()
  endforeach()
  set(${out_words} "${words}" PARENT_SCOPE)
endfunction()

# Macros are often bare capitals, so only one that is nearly a keyword is doubted.
function(_fatbin_check_definitions call definitions keywords)
  if(definitions MATCHES "(^|;)([0-9][^;]*)")
    set(word "${CMAKE_MATCH_2}")
    if(NOT definitions MATCHES "\\$<")
      _fatbin_fail("${call}" "'${word}' is not a macro. Is the word before it a mistyped keyword?")
    endif()
  endif()
  list(FILTER definitions INCLUDE REGEX "^[A-Z_]+$")
  list(TRANSFORM keywords REPLACE "_|S$" "" OUTPUT_VARIABLE keyword_letters)
  foreach(definition IN LISTS definitions)
    string(REGEX REPLACE "_|S$" "" letters "${definition}")
    list(FIND keyword_letters "${letters}" index)
    if(NOT index EQUAL -1)
      list(GET keywords ${index} keyword)
      _fatbin_warn(
        "${call}"
        "'${definition}' defines a macro. For the keyword, write ${keyword}."
        "For the macro, write -D${definition}."
      )
    endif()
  endforeach()
endfunction()

# _fatbin_check_choice(<call> <keyword> <value> <choice>...) takes an empty value too.
function(_fatbin_check_choice call keyword value)
  if(NOT value STREQUAL "" AND NOT value IN_LIST ARGN)
    list(JOIN ARGN ", " choices)
    _fatbin_fail("${call}" "'${value}' is not a value for ${keyword}. Choose from ${choices}.")
  endif()
endfunction()

function(_fatbin_check_driver_version call version)
  if(NOT version MATCHES "^([0-9][0-9](\\.[0-9]+)*)?$")
    _fatbin_fail(
      "${call}"
      "MIN_DRIVER is the driver's CUDA version, such as 12.4, not '${version}'."
    )
  endif()
endfunction()

# _fatbin_refuse(<record> <reason> <keyword>...) fails if the call had one of the keywords.
function(_fatbin_refuse record reason)
  _fatbin_get(${record} CALL GIVEN)
  foreach(keyword IN LISTS ARGN)
    if(keyword IN_LIST GIVEN)
      _fatbin_fail("${CALL}" "${keyword} cannot be used here: ${reason}")
    endif()
  endforeach()
endfunction()

# Makes the keywords the fields of `record`, beside CALL, and GIVEN for those that have a value.
function(
  _fatbin_record_keywords
  record
  call
  prefix
  switches
  others
)
  set(given "")
  foreach(keyword IN LISTS switches)
    _fatbin_define(${record} ${keyword} ${${prefix}_${keyword}})
    if(${prefix}_${keyword})
      list(APPEND given ${keyword})
    endif()
  endforeach()
  foreach(keyword IN LISTS others)
    if(NOT "${${prefix}_${keyword}}" STREQUAL "")
      # A quoted list is several items, as for CMake's own commands.
      string(REPLACE "\\;" ";" value "${${prefix}_${keyword}}")
      _fatbin_define(${record} ${keyword} "${value}")
      list(APPEND given ${keyword})
    endif()
  endforeach()
  _fatbin_define(${record} CALL "${call}" GIVEN "${given}")
endfunction()

# cmake_parse_arguments runs the uses of a repeated keyword together. This gives a record below
# `record` for each use of the `repeated` among `words`, with its KEYWORD and its WORDS.
function(_fatbin_uses_of_keywords record repeated words out_uses)
  _fatbin_get(${record} KEYWORDS)
  set(uses "")
  set(keyword "")
  set(own "")
  list(GET KEYWORDS 0 end)
  foreach(word IN LISTS words end)
    if(NOT word IN_LIST KEYWORDS)
      string(APPEND own ";${word}")
      continue()
    elseif(keyword IN_LIST repeated)
      _fatbin_count(${record}/uses number)
      string(REGEX REPLACE "^;(.*)" "\\1" own "${own}")
      _fatbin_define(${record}/use${number} KEYWORD ${keyword} WORDS "${own}")
      list(APPEND uses ${record}/use${number})
    endif()
    set(keyword ${word})
    set(own "")
  endforeach()
  set(${out_uses} "${uses}" PARENT_SCOPE)
endfunction()

include_guard(GLOBAL)

# Messages start with the call that they are about, which each public function puts in `call`.
function(_fatbin_fail)
  _fatbin_message(FATAL_ERROR "${ARGV}")
endfunction()

function(_fatbin_warn)
  _fatbin_message(WARNING "${ARGV}")
endfunction()

function(_fatbin_message mode parts)
  list(JOIN parts " " text)
  message(${mode} "${call}: ${text}")
endfunction()

# Checks the result of cmake_parse_arguments(... arg ...) with the keyword lists `switches`,
# `values` and `lists`. A mistyped keyword after a list becomes an item of it, so the lists that
# are named here, whose items are never bare capitals, are searched too.
function(_fatbin_check_keywords)
  set(strays "${arg_UNPARSED_ARGUMENTS}")
  foreach(keyword IN LISTS ARGN)
    foreach(item IN LISTS arg_${keyword})
      if(item MATCHES "^[A-Z][A-Z_]+$" AND NOT TARGET "${item}")
        if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${item}")
          list(APPEND strays "${item}")
        endif()
      endif()
    endforeach()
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
    _fatbin_fail("unknown keyword '${stray}'. ${advice}")
  endif()
  foreach(keyword IN LISTS arg_KEYWORDS_MISSING_VALUES)
    if(keyword IN_LIST values)
      _fatbin_fail("${keyword} needs a value.")
    endif()
  endforeach()
  foreach(keyword IN LISTS values lists)
    if("${arg_${keyword}}" MATCHES "[\r\n]")
      _fatbin_fail("${keyword} holds a line break, which no build tool can pass on. Remove it.")
    endif()
  endforeach()
endfunction()

# Macros are often bare capitals, so only one that is nearly a keyword is doubted.
function(_fatbin_check_definitions)
  foreach(definition IN LISTS arg_COMPILE_DEFINITIONS)
    if(definition MATCHES "^[0-9]" AND NOT arg_COMPILE_DEFINITIONS MATCHES "\\$<")
      _fatbin_fail("'${definition}' is not a macro. Is the word before it a mistyped keyword?")
    endif()
    string(REGEX REPLACE "_|S$" "" letters "${definition}")
    foreach(keyword IN LISTS switches values lists)
      string(REGEX REPLACE "_|S$" "" keyword_letters "${keyword}")
      if(letters STREQUAL keyword_letters)
        _fatbin_warn(
          "'${definition}' defines a macro. For the keyword, write ${keyword}."
          "For the macro, write -D${definition}."
        )
      endif()
    endforeach()
  endforeach()
endfunction()

function(_fatbin_check_choice keyword)
  if(DEFINED arg_${keyword} AND NOT arg_${keyword} IN_LIST ARGN)
    list(JOIN ARGN ", " choices)
    _fatbin_fail("'${arg_${keyword}}' is not a value for ${keyword}. Choose from ${choices}.")
  endif()
endfunction()

# _fatbin_refuse(<reason> <keyword>...) fails if one of the keywords was given.
function(_fatbin_refuse reason)
  foreach(keyword IN LISTS ARGN)
    if(arg_${keyword})
      _fatbin_fail("${keyword} cannot be used here: ${reason}")
    endif()
  endforeach()
endfunction()

# Calls a function when CMake has read all folders. The arguments are plain names.
function(_fatbin_call_at_the_end)
  list(JOIN ARGV " " words)
  cmake_language(
    EVAL CODE "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==] CALL ${words})"
  )
endfunction()

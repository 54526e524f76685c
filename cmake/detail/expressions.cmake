include_guard(GLOBAL)

# Makes each generator expression in a list one item, though it may hold a list itself.
function(_fatbin_whole_items items out_items)
  if(NOT items MATCHES "\\$<[^>]*;|>[^;]*:[^;>]*;")
    set(${out_items} "${items}" PARENT_SCOPE)
    return()
  endif()
  set(whole "")
  set(item "")
  foreach(part IN LISTS items)
    string(APPEND item "${part}")
    string(REGEX MATCHALL "\\$<" opened "${item}")
    string(REGEX MATCHALL ">" closed "${item}")
    list(LENGTH opened opened)
    list(LENGTH closed closed)
    if(opened GREATER closed)
      string(APPEND item "$<SEMICOLON>")
    else()
      list(APPEND whole "${item}")
      set(item "")
    endif()
  endforeach()
  set(${out_items} "${whole}" PARENT_SCOPE)
endfunction()

# Decides the conditions on the language and its compiler as CMake would for the fatbin's. CMake
# itself can do that only where the CUDA language is enabled, with that compiler.
function(_fatbin_decide_for_cuda name text out_text)
  if(text MATCHES "\\$<(COMPILE_LANG|CUDA_COMPILER_ID)")
    _fatbin_compiler_id(${name} id)
    set(others "[A-Za-z_,-]*")
    set(ids "(${others},)?${id}(,${others})?")
    foreach(
      condition
      IN
      ITEMS
        "COMPILE_LANGUAGE:(${others},)?CUDA(,${others})?"
        "COMPILE_LANG_AND_ID:CUDA,${ids}"
        "CUDA_COMPILER_ID:${ids}"
    )
      string(REGEX REPLACE "\\$<${condition}>" "1" text "${text}")
    endforeach()
    string(
      REGEX REPLACE "\\$<(COMPILE_LANG(UAGE|_AND_ID)|CUDA_COMPILER_ID):${others}>"
      "0"
      text
      "${text}"
    )
    string(REPLACE "$<COMPILE_LANGUAGE>" "CUDA" text "${text}")
    string(REPLACE "$<CUDA_COMPILER_ID>" "${id}" text "${text}")
  endif()
  set(${out_text} "${text}" PARENT_SCOPE)
endfunction()

# An expression that evaluates what _fatbin_provide gives for `key`, before or after this call.
# Users' text stays out of the expression itself, where a comma or a bracket would be syntax.
function(_fatbin_refer name key out_expression)
  set(
    ${out_expression}
    "$<TARGET_GENEX_EVAL:${name},$<TARGET_PROPERTY:${name},_FATBIN_${key}>>"
    PARENT_SCOPE
  )
endfunction()

function(_fatbin_provide name key text)
  set_property(TARGET ${name} PROPERTY _FATBIN_${key} "${text}")
endfunction()

# The list that a keyword of add_fatbin was given, as one word for the tool.
function(_fatbin_keyword_word name keyword option out_word)
  _fatbin_get(${name} GIVEN)
  set(word "")
  if(keyword IN_LIST GIVEN)
    _fatbin_refer(${name} ${keyword} expression)
    set(word "--${option}=${expression}")
  endif()
  set(${out_word} "${word}" PARENT_SCOPE)
endfunction()

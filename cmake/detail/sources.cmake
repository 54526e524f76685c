include_guard(GLOBAL)

# A source is a record with these fields:
#   FILE           its absolute path
#   STEM           a plain name, distinct within the fatbin, for the files that are made of it
#   FRONT_END      nothing for device code that is compiled already
#   PREREQUISITES  its OBJECT_DEPENDS
#   LAYER          the name of its own settings, if it has any
#   SEEN_SETTINGS  those settings as one text, to notice a later change

function(_fatbin_front_end_for name file language out_id)
  _fatbin_get(${name} CALL COMPILER)
  cmake_path(GET file EXTENSION LAST_ONLY extension)
  _fatbin_get(front_end/${extension} FRONT_END)
  set(
    compiled
    .cubin
    .ltoir
    .fatbin
    .o
    .obj
    .a
    .lib
  )
  if(extension STREQUAL ".cu" OR language STREQUAL "CUDA")
    set(FRONT_END ${COMPILER})
  elseif(NOT FRONT_END AND NOT extension IN_LIST compiled)
    _fatbin_get_global(_FATBIN_FRONT_END_EXTENSIONS)
    string(JOIN ", " extensions .cu ${_FATBIN_FRONT_END_EXTENSIONS} ${compiled})
    _fatbin_fail(
      "${CALL}"
      "'${file}' is not a kind of source. SOURCES takes ${extensions},"
      "and files whose property LANGUAGE is CUDA."
    )
  endif()
  set(${out_id} "${FRONT_END}" PARENT_SCOPE)
endfunction()

# The compile settings that a file has in a folder, as one text to compare.
function(_fatbin_source_settings path folder out_text)
  set(text "")
  foreach(property IN ITEMS COMPILE_DEFINITIONS INCLUDE_DIRECTORIES COMPILE_OPTIONS COMPILE_FLAGS)
    get_property(_fatbin_value SOURCE "${path}" DIRECTORY "${folder}" PROPERTY ${property})
    string(APPEND text "${_fatbin_value}")
  endforeach()
  set(${out_text} "${text}" PARENT_SCOPE)
endfunction()

function(_fatbin_add_source name file path out_source)
  _fatbin_get(${name} CALL)
  if(path MATCHES "[\"\\\\]")
    _fatbin_fail(
      "${CALL}"
      "the path '${path}' has a ${CMAKE_MATCH_0}, which CUDA's tools cannot take."
    )
  endif()
  cmake_path(GET path STEM LAST_ONLY stem)
  string(MAKE_C_IDENTIFIER "${stem}" stem)
  _fatbin_count(${name}/sources number)
  _fatbin_count(${name}/stem/${stem} uses)
  if(uses GREATER 1)
    math(EXPR number "${number} - 1")
    string(APPEND stem "-${number}")
  endif()

  _fatbin_get_source("${path}" LANGUAGE OBJECT_DEPENDS)
  _fatbin_get_source(
    "${path}" COMPILE_DEFINITIONS INCLUDE_DIRECTORIES COMPILE_OPTIONS COMPILE_FLAGS
  )
  _fatbin_front_end_for(${name} "${file}" "${LANGUAGE}" front_end)
  set(source ${name}/source/${stem})
  set(layer "")
  _fatbin_source_settings("${path}" "${CMAKE_CURRENT_BINARY_DIR}" settings)
  _fatbin_define(${source} SEEN_SETTINGS "${settings}")
  if(NOT settings STREQUAL "")
    set(layer ${stem}.source)
    if(NOT COMPILE_FLAGS STREQUAL "")
      list(PREPEND COMPILE_OPTIONS "SHELL:${COMPILE_FLAGS}")
    endif()
    _fatbin_define(
      ${name}/${layer}
      DEFINITIONS "${COMPILE_DEFINITIONS}"
      INCLUDES "${INCLUDE_DIRECTORIES}"
      OPTIONS "${COMPILE_OPTIONS}"
    )
  endif()
  _fatbin_define(
    ${source}
    FILE "${path}"
    STEM ${stem}
    FRONT_END "${front_end}"
    PREREQUISITES "${OBJECT_DEPENDS}"
    LAYER "${layer}"
  )
  set(${out_source} ${source} PARENT_SCOPE)
endfunction()

# Defines SOURCE_RECORDS, their FILES and FRONT_ENDS, the GENERATED_HEADERS that must exist before
# a front end runs, and HAS_GENERATED_INPUT.
function(_fatbin_read_sources name)
  # target_sources(PRIVATE) works on an interface library.
  _fatbin_get_target(${name} SOURCES FATBIN_FILE)
  list(REMOVE_ITEM SOURCES "${FATBIN_FILE}")
  set(added "${SOURCES}")
  _fatbin_get(${name} CALL SOURCES)
  list(APPEND SOURCES ${added})
  if(SOURCES MATCHES "\\$<")
    _fatbin_refuse_expressions("${CALL}" SOURCES "${SOURCES}")
  endif()

  set(records "")
  set(files "")
  set(front_ends "")
  set(generated_headers "")
  set(has_generated_input FALSE)
  foreach(file IN LISTS SOURCES)
    _fatbin_resolve_input("${CALL}" "${file}" path)
    _fatbin_get_source("${path}" GENERATED HEADER_FILE_ONLY OBJECT_DEPENDS)
    _fatbin_headers_among("${file}" is_header)
    if(GENERATED OR OBJECT_DEPENDS OR NOT EXISTS "${path}")
      set(has_generated_input TRUE)
    endif()
    if(is_header OR HEADER_FILE_ONLY)
      if(GENERATED)
        list(APPEND generated_headers "${path}")
      endif()
    elseif(NOT path IN_LIST files)
      _fatbin_add_source(${name} "${file}" "${path}" source)
      _fatbin_get(${source} FRONT_END)
      list(APPEND records ${source})
      list(APPEND files "${path}")
      list(APPEND front_ends ${FRONT_END})
    endif()
  endforeach()
  if(NOT records)
    _fatbin_fail("${CALL}" "SOURCES needs at least one file with device code.")
  endif()
  list(REMOVE_DUPLICATES front_ends)
  _fatbin_define(
    ${name}
    SOURCE_RECORDS "${records}"
    FILES "${files}"
    FRONT_ENDS "${front_ends}"
    GENERATED_HEADERS "${generated_headers}"
    HAS_GENERATED_INPUT ${has_generated_input}
  )
endfunction()

function(_fatbin_refuse_expressions call keyword paths)
  string(REPLACE "$<CONFIG>" "" paths "${paths}")
  if(paths MATCHES "\\$<")
    _fatbin_fail(
      "${call}"
      "${keyword} takes no generator expression but $<CONFIG>. Use plain paths."
    )
  endif()
endfunction()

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
      "and files whose property LANGUAGE is CUDA. To put any other file into a program as it is,"
      "give it to embed_fatbin with DATA."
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

# Gives the records of the device code among `sources`, and the generated headers among them.
function(
  _fatbin_read_source_list
  name
  sources
  out_records
  out_headers
  out_is_generated
)
  _fatbin_get(${name} CALL)
  if(sources MATCHES "\\$<")
    _fatbin_refuse_expressions("${CALL}" SOURCES "${sources}")
  endif()
  set(records "")
  set(headers "")
  set(is_generated FALSE)
  foreach(file IN LISTS sources)
    _fatbin_is_fatbin("${file}" is_fatbin)
    set(here "${CMAKE_CURRENT_SOURCE_DIR}/${file}")
    if(is_fatbin AND (NOT EXISTS "${here}" OR IS_DIRECTORY "${here}") AND NOT file STREQUAL name)
      _fatbin_file_of(${file} file)
    endif()
    _fatbin_resolve_input("${CALL}" "${file}" path)
    _fatbin_get("result/${path}" PRODUCER)
    if(PRODUCER)
      _fatbin_wait_for_fatbin(${name} ${PRODUCER})
      set(is_generated TRUE)
    endif()
    _fatbin_get_source("${path}" GENERATED HEADER_FILE_ONLY OBJECT_DEPENDS)
    _fatbin_headers_among("${file}" is_header)
    if(GENERATED OR OBJECT_DEPENDS OR NOT EXISTS "${path}")
      set(is_generated TRUE)
    endif()
    if(is_header OR HEADER_FILE_ONLY)
      if(GENERATED)
        list(APPEND headers "${path}")
      endif()
      continue()
    endif()
    _fatbin_get("${name}/file/${path}" SOURCE)
    if(NOT SOURCE)
      _fatbin_add_source(${name} "${file}" "${path}" SOURCE)
      _fatbin_define("${name}/file/${path}" SOURCE ${SOURCE})
    endif()
    list(APPEND records ${SOURCE})
  endforeach()
  list(REMOVE_DUPLICATES records)
  set(${out_records} "${records}" PARENT_SCOPE)
  set(${out_headers} "${headers}" PARENT_SCOPE)
  set(${out_is_generated} ${is_generated} PARENT_SCOPE)
endfunction()

function(_fatbin_field_of_each records field out_values)
  set(values "")
  foreach(record IN LISTS records)
    _fatbin_get("${record}" ${field})
    list(APPEND values ${${field}})
  endforeach()
  set(${out_values} "${values}" PARENT_SCOPE)
endfunction()

# Defines SOURCE_RECORDS, the COMMON_SOURCES among them that all architectures have, their FILES and
# FRONT_ENDS, the GENERATED_HEADERS that must exist before a front end runs, and HAS_GENERATED_INPUT.
function(_fatbin_read_sources name)
  # target_sources(PRIVATE) works on an interface library.
  _fatbin_get_target(${name} SOURCES FATBIN_FILE)
  list(REMOVE_ITEM SOURCES "${FATBIN_FILE}")
  set(added "${SOURCES}")
  _fatbin_get(${name} CALL SOURCES ADDITIONS)
  list(APPEND SOURCES ${added})
  _fatbin_read_source_list(${name} "${SOURCES}" common generated_headers has_generated_input)

  set(records "${common}")
  foreach(addition IN LISTS ADDITIONS)
    _fatbin_get(${addition} SOURCES)
    _fatbin_read_source_list(${name} "${SOURCES}" own headers is_generated)
    _fatbin_define(${addition} SOURCE_RECORDS "${own}")
    list(APPEND records ${own})
    list(APPEND generated_headers ${headers})
    if(is_generated)
      set(has_generated_input TRUE)
    endif()
  endforeach()
  if(NOT records)
    _fatbin_fail("${CALL}" "SOURCES needs at least one file with device code.")
  endif()
  list(REMOVE_DUPLICATES records)
  _fatbin_field_of_each("${records}" FILE files)
  _fatbin_field_of_each("${records}" FRONT_END front_ends)
  list(REMOVE_DUPLICATES front_ends)
  _fatbin_define(
    ${name}
    SOURCE_RECORDS "${records}"
    COMMON_SOURCES "${common}"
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

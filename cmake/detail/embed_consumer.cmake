include_guard(GLOBAL)

# What a target gets that embeds a fatbin. Its flags are the same for one fatbin as for thousands,
# so that one more compiles no other source again.

function(_fatbin_embed_one request fatbin)
  _fatbin_get(${request} CALL CONSUMER FORM)
  _fatbin_describe_embedding(${request} "${fatbin}" embedding)
  _fatbin_get(${embedding} NAME PRODUCER)
  _fatbin_get(consumer/${CONSUMER}/${NAME} EMBEDDING)
  if(EMBEDDING STREQUAL embedding)
    return()
  elseif(EMBEDDING)
    _fatbin_fail("${CALL}" "it embeds another fatbin named '${NAME}' already. Rename one of them.")
  endif()
  _fatbin_define(consumer/${CONSUMER}/${NAME} EMBEDDING ${embedding})
  if(NOT PRODUCER STREQUAL "")
    _fatbin_define(embedded/${CONSUMER}/${PRODUCER} IS_EMBEDDED TRUE)
    set_property(TARGET ${CONSUMER} APPEND PROPERTY _FATBIN_EMBEDDED_TARGETS ${PRODUCER})
  endif()

  _fatbin_files_of_embedding(${request} ${embedding} files)
  _fatbin_get(${files} OWNER DATA)
  if(FORM STREQUAL "LLVM_IR" OR NOT CMAKE_GENERATOR MATCHES "Ninja")
    _fatbin_order(${CONSUMER} ${OWNER})
  endif()
  if(FORM MATCHES "LLVM")
    set_property(TARGET ${CONSUMER} APPEND PROPERTY FATBIN_LLVM_IR_FILES "${DATA}")
  endif()
  if(NOT FORM STREQUAL "LLVM_IR")
    _fatbin_header_folder(${CONSUMER} folder)
    _fatbin_write_embedding_header(${request} ${embedding} "${folder}")
    _fatbin_add_embedded_sources(${request} ${embedding} ${files})
  endif()
endfunction()

function(_fatbin_header_folder consumer out_folder)
  _fatbin_get(consumer/${consumer} HEADERS)
  if(HEADERS STREQUAL "")
    _fatbin_get_target(${consumer} BINARY_DIR)
    set(HEADERS "${BINARY_DIR}/${consumer}.embedded.dir")
    _fatbin_define(consumer/${consumer} HEADERS "${HEADERS}")
    target_include_directories(${consumer} PRIVATE "${HEADERS}")
    _fatbin_defer("${CMAKE_SOURCE_DIR}" _fatbin_remove_stale_headers ${consumer})
  endif()
  set(${out_folder} "${HEADERS}" PARENT_SCOPE)
endfunction()

# The header of a fatbin that is no longer embedded could hide another of its name.
function(_fatbin_remove_stale_headers consumers)
  _fatbin_catch_up(_fatbin_embed_used_libraries)
  foreach(consumer IN LISTS consumers)
    _fatbin_get(consumer/${consumer} HEADERS)
    string(REGEX REPLACE "[[*?]" "[\\0]" pattern "${HEADERS}")
    file(GLOB names RELATIVE "${HEADERS}" "${pattern}/*.fatbin.h")
    list(TRANSFORM names REPLACE "\\.fatbin\\.h$" "")
    foreach(name IN LISTS names)
      _fatbin_get(consumer/${consumer}/${name} EMBEDDING)
      if(NOT EMBEDDING)
        file(REMOVE "${HEADERS}/${name}.fatbin.h")
      endif()
    endforeach()
  endforeach()
endfunction()

function(_fatbin_add_embedded_sources request embedding files)
  _fatbin_get(${request} CONSUMER FORM SOLID LANGUAGE)
  _fatbin_get(${embedding} OPTIONS)
  _fatbin_get(${files} LINKED UNPACKER)
  target_sources(${CONSUMER} PRIVATE "${LINKED}" ${UNPACKER})
  _fatbin_expand_configs("${LINKED}" generated)
  set(in_target TARGET_DIRECTORY ${CONSUMER} PROPERTIES)
  set_source_files_properties(${generated} ${in_target} GENERATED TRUE)
  set(compiled "${UNPACKER}")
  if(FORM STREQUAL "SOURCE")
    set(compiled "${generated}")
  else()
    # The language lets CMake choose a linker for a library that holds nothing else.
    set(as_object EXTERNAL_OBJECT TRUE LANGUAGE ${LANGUAGE})
    set_source_files_properties(${generated} ${in_target} ${as_object})
  endif()
  foreach(property IN ITEMS SKIP_UNITY_BUILD_INCLUSION SKIP_PRECOMPILE_HEADERS SKIP_LINTING)
    set_source_files_properties(
      ${generated}
      ${UNPACKER}
      ${in_target}
      ${property}
      TRUE
    )
  endforeach()
  if(compiled STREQUAL "")
    return()
  endif()

  # This C may be compiled as C++, under warnings that were chosen for the user's own code.
  set(flags -w)
  if("--relocatable" IN_LIST OPTIONS AND NOT LANGUAGE STREQUAL "CUDA")
    list(APPEND flags -fno-lto)
  endif()
  set_source_files_properties(${compiled} ${in_target} COMPILE_OPTIONS "${flags}")
  if(SOLID)
    _fatbin_link_zstd(${CONSUMER})
    set(includes "${FATBIN_ZSTD_INCLUDE_DIR}")
    set_source_files_properties(${compiled} ${in_target} INCLUDE_DIRECTORIES "${includes}")
  endif()
endfunction()

function(_fatbin_link_zstd target)
  _fatbin_count(zstd/${target} uses)
  if(uses GREATER 1)
    return()
  endif()
  _fatbin_find_codec(zstd REQUIRED)
  # Properties, since target_link_libraries would have to match the signature that the user chose.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${FATBIN_ZSTD_LIBRARY}")
  _fatbin_get_target(${target} TYPE)
  if(TYPE MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(
      TARGET ${target}
      APPEND
      PROPERTY
        INTERFACE_LINK_LIBRARIES
          "$<BUILD_INTERFACE:${FATBIN_ZSTD_LIBRARY}>$<INSTALL_INTERFACE:zstd>"
    )
  endif()
endfunction()

include_guard(GLOBAL)

# FORMAT, or the default for `target`. LLVM_IR becomes LLVM_OBJECT for a target that compiles.
function(
  _fatbin_choose_format
  call
  target
  format
  solid
  out_format
)
  _fatbin_get_target(${target} TYPE IMPORTED)
  if(TYPE STREQUAL "UTILITY" AND format STREQUAL "LLVM_IR" AND NOT solid)
    set(${out_format} LLVM_IR PARENT_SCOPE)
    return()
  endif()
  if(IMPORTED OR TYPE MATCHES "^(UTILITY|INTERFACE_LIBRARY)$")
    _fatbin_fail(
      "${call}"
      "this target compiles nothing. Embed into a program or a library that does."
    )
  endif()

  _fatbin_target_triple(triple)
  set(no_object "")
  if(TYPE STREQUAL "OBJECT_LIBRARY")
    set(no_object "CMake drops ready-made objects from an object library")
  elseif(NOT triple)
    set(no_object "there is no object writer for ${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}")
  endif()
  if(no_object AND format MATCHES "OBJECT|LLVM_IR")
    _fatbin_fail("${call}" "${no_object}. Use FORMAT SOURCE.")
  elseif(no_object)
    set(format SOURCE)
  elseif(format STREQUAL "LLVM_IR")
    set(format LLVM_OBJECT)
  elseif(NOT format)
    set(format OBJECT)
  endif()
  set(${out_format} ${format} PARENT_SCOPE)
endfunction()

# The producer is a target, or nothing.
function(
  _fatbin_describe_embedding
  request
  fatbin
  out_name
  out_file
  out_producer
  out_options
)
  _fatbin_get(
    ${request}
    CALL
    FORM
    LARGE
    SOLID
    RELOCATABLE
    COMPRESS
  )
  set(producer "")
  set(compress "${COMPRESS}")
  if(TARGET "${fatbin}")
    _fatbin_file_of(${fatbin} file)
    if(NOT file)
      _fatbin_fail("${CALL}" "the target '${fatbin}' was not made by add_fatbin.")
    endif()
    get_property(producer TARGET ${fatbin} PROPERTY NAME)
    string(REGEX REPLACE ".*::" "" name "${producer}")
    if(NOT compress)
      _fatbin_get(${producer} COMPRESS)
      set(compress "${COMPRESS}")
    endif()
  elseif(fatbin MATCHES "\\.(fatbin|cubin|ptx|ltoir|tilebc)$")
    _fatbin_resolve_input("${CALL}" "${fatbin}" file)
    cmake_path(GET file STEM LAST_ONLY name)
  else()
    _fatbin_fail(
      "${CALL}"
      "'${fatbin}' is neither an add_fatbin target nor a .fatbin, .cubin or .ptx file."
      "Call add_fatbin first."
    )
  endif()
  string(MAKE_C_IDENTIFIER "${name}" name)

  set(options --name=${name})
  _fatbin_is_device_library("${fatbin}" is_library)
  if(is_library OR RELOCATABLE)
    _fatbin_refuse(
      ${request}
      "nvlink would not find the code of the relocatable '${fatbin}'."
      SOLID
      LARGE
    )
    if(FORM MATCHES "LLVM")
      _fatbin_fail("${CALL}" "the relocatable '${fatbin}' needs FORMAT OBJECT or SOURCE.")
    endif()
    list(APPEND options --relocatable)
  endif()
  if(LARGE)
    list(APPEND options --large)
  endif()
  if(SOLID)
    list(APPEND options --solid)
    if(compress MATCHES "speed|size")
      list(APPEND options --compress-mode=${compress})
    endif()
  endif()
  set(${out_name} "${name}" PARENT_SCOPE)
  set(${out_file} "${file}" PARENT_SCOPE)
  set(${out_producer} "${producer}" PARENT_SCOPE)
  set(${out_options} "${options}" PARENT_SCOPE)
endfunction()

# Generated C is valid C++ too.
function(_fatbin_source_language call form out_language out_extension)
  _fatbin_get_global(ENABLED_LANGUAGES)
  foreach(pair IN ITEMS C:c CXX:cpp CUDA:cu)
    string(REGEX MATCH "^(.+):(.+)$" pair "${pair}")
    if(CMAKE_MATCH_1 IN_LIST ENABLED_LANGUAGES AND CMAKE_${CMAKE_MATCH_1}_COMPILER_LOADED)
      set(${out_language} ${CMAKE_MATCH_1} PARENT_SCOPE)
      set(${out_extension} ${CMAKE_MATCH_2} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  if(NOT form STREQUAL "LLVM_IR")
    _fatbin_fail("${call}" "the project must enable C, CXX or CUDA.")
  endif()
  set(${out_language} "" PARENT_SCOPE)
  set(${out_extension} c PARENT_SCOPE)
endfunction()

# One target owns the generated files, so that all who embed them wait for it and none races it.
function(
  _fatbin_add_embedding_owner
  request
  owner
  name
  file
  producer
  options
)
  _fatbin_get(${request} CALL FORM SOLID EXTENSION)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${owner}.dir")
  _fatbin_config_folder(config)
  _fatbin_make_folder("${folder}${config}")
  set(base "${folder}${config}/${name}.fatbin")
  set(object "${base}.o")
  if(WIN32)
    set(object "${base}.obj")
  endif()

  if(SOLID)
    set(unpacker "${folder}/${name}.unpack.${EXTENSION}")
    _fatbin_render(solid_header.h.in text NAME ${name})
    _fatbin_write("${folder}/${name}.fatbin.h" "${text}")
    _fatbin_render(unpack.c.in text NAME ${name})
    _fatbin_write("${unpacker}" "${text}")
  else()
    set(unpacker "")
    _fatbin_render(header.h.in text NAME ${name})
    _fatbin_write("${folder}/${name}.fatbin.h" "${text}")
  endif()

  _fatbin_target_triple(triple)
  if(FORM STREQUAL "OBJECT")
    set(data "${object}")
    list(APPEND options --target=${triple} "--object=${data}")
  elseif(FORM STREQUAL "SOURCE")
    set(data "${base}.${EXTENSION}")
    list(APPEND options "--source=${data}")
    set(unpacker "")
  else()
    set(data "${base}.ll")
    list(APPEND options "--llvm-ir=${data}")
  endif()
  _fatbin_tool("${CALL}" tool)
  add_custom_command(
    OUTPUT "${data}"
    COMMAND "${tool}" embed "${file}" ${options}
    DEPENDS "${tool}" "${file}"
    COMMENT "${name}: embedding"
    VERBATIM
  )
  set(linked "${data}")
  if(FORM STREQUAL "LLVM_OBJECT")
    _fatbin_find_llc(llc)
    _fatbin_llvm_tool("${CALL}" "${llc}" llc llc)
    set(linked "${object}")
    add_custom_command(
      OUTPUT "${object}"
      COMMAND
        "${llc}" -mtriple=${triple} -relocation-model=pic -filetype=obj "${data}" -o "${object}"
      DEPENDS "${data}"
      COMMENT "${name}: compiling the host module"
      VERBATIM
    )
  endif()

  add_custom_target(${owner} DEPENDS "${linked}")
  if(producer)
    _fatbin_wait_for_fatbin(${owner} ${producer})
  endif()
  set_property(TARGET ${owner} PROPERTY FOLDER Fatbin)
  _fatbin_define(
    owner/${owner}
    FOLDER
    "${folder}"
    DATA
    "${data}"
    LINKED
    "${linked}"
    UNPACKER
    "${unpacker}"
  )
endfunction()

function(_fatbin_link_zstd target unpacker_sources)
  _fatbin_find_codec(zstd REQUIRED)
  set_property(
    SOURCE ${unpacker_sources} TARGET_DIRECTORY ${target}
    PROPERTY INCLUDE_DIRECTORIES "${FATBIN_ZSTD_INCLUDE_DIR}"
  )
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

function(_fatbin_used_device_libraries fatbin out_libraries)
  _fatbin_count(passes pass)
  _fatbin_walk(pass/${pass} pass/${pass} ${fatbin} ALL findings)
  _fatbin_names_among("${findings}" "fatbin\\|1" names)
  set(libraries "")
  foreach(name IN LISTS names)
    _fatbin_is_device_library(${name} is_library)
    if(is_library)
      list(APPEND libraries ${name})
    endif()
  endforeach()
  set(${out_libraries} "${libraries}" PARENT_SCOPE)
endfunction()

# A device library that was defined after embed_fatbin would be missing from the device link.
function(_fatbin_check_embedded_libraries pairs)
  foreach(pair IN LISTS pairs)
    string(REPLACE "|" ";" pair "${pair}")
    list(POP_FRONT pair target fatbin)
    _fatbin_get_target(${target} _FATBIN_EMBEDDED_TARGETS)
    _fatbin_used_device_libraries(${fatbin} missing)
    list(REMOVE_ITEM missing "" ${_FATBIN_EMBEDDED_TARGETS})
    foreach(library IN LISTS missing)
      _fatbin_fail(
        "embed_fatbin(${target})"
        "'${fatbin}' uses '${library}', which is defined later. Move this call down."
      )
    endforeach()
  endforeach()
endfunction()

# A linker takes a symbol from the first static library that has it, and says nothing of the others.
function(_fatbin_check_name_is_unambiguous call target name file)
  _fatbin_get_target(${target} TYPE)
  get_property(files GLOBAL PROPERTY _FATBIN_FILES_${name})
  get_property(in_archive GLOBAL PROPERTY _FATBIN_IN_ARCHIVE_${name})
  if(TYPE STREQUAL "STATIC_LIBRARY")
    set(in_archive TRUE)
    set_property(GLOBAL PROPERTY _FATBIN_IN_ARCHIVE_${name} TRUE)
  endif()
  list(REMOVE_ITEM files "${file}")
  if(files AND in_archive)
    list(GET files 0 other)
    _fatbin_warn(
      "${call}"
      "'${file}' and '${other}' are both embedded as '${name}'."
      "A program that links both gets one of them twice. Rename one."
    )
  endif()
  set_property(GLOBAL APPEND PROPERTY _FATBIN_FILES_${name} "${file}")
endfunction()

function(_fatbin_embed_one request fatbin)
  _fatbin_get(
    ${request}
    CALL
    CONSUMER
    FORM
    SOLID
    LANGUAGE
    EXTENSION
  )
  set(target ${CONSUMER})
  _fatbin_describe_embedding(${request} "${fatbin}" name file producer options)

  string(MD5 variant "${file};${options};${FORM};${EXTENSION}")
  get_property(earlier TARGET ${target} PROPERTY _FATBIN_EMBEDDED_${name})
  if("${earlier}" STREQUAL variant)
    return()
  elseif(earlier)
    _fatbin_fail("${CALL}" "it embeds another fatbin named '${name}' already. Rename one of them.")
  endif()
  set_property(TARGET ${target} PROPERTY _FATBIN_EMBEDDED_${name} ${variant})
  set_property(TARGET ${target} APPEND PROPERTY _FATBIN_EMBEDDED_TARGETS ${producer})
  _fatbin_check_name_is_unambiguous("${CALL}" ${target} ${name} "${file}")

  get_property(variants GLOBAL PROPERTY _FATBIN_VARIANTS_${name})
  list(APPEND variants ${variant})
  list(FIND variants ${variant} number)
  set(owner ${name}.embed${number})
  if(NOT TARGET ${owner})
    set_property(GLOBAL APPEND PROPERTY _FATBIN_VARIANTS_${name} ${variant})
    _fatbin_add_embedding_owner(${request} ${owner} ${name} "${file}" "${producer}" "${options}")
  endif()
  _fatbin_get(owner/${owner} FOLDER DATA LINKED UNPACKER)

  _fatbin_order(${target} ${owner})
  if(FORM MATCHES "LLVM")
    set_property(TARGET ${target} APPEND PROPERTY FATBIN_LLVM_IR_FILES "${DATA}")
  endif()
  if(FORM STREQUAL "LLVM_IR")
    return()
  endif()

  target_include_directories(${target} PRIVATE "${FOLDER}")
  target_sources(${target} PRIVATE "${LINKED}" ${UNPACKER})
  _fatbin_expand_configs("${LINKED}" generated)
  set(in_target TARGET_DIRECTORY ${target} PROPERTIES)
  set_source_files_properties(${generated} ${in_target} GENERATED TRUE)
  set_source_files_properties(
    ${generated}
    ${UNPACKER}
    ${in_target}
    SKIP_UNITY_BUILD_INCLUSION
    TRUE
    SKIP_PRECOMPILE_HEADERS
    TRUE
    SKIP_LINTING
    TRUE
  )
  if(NOT FORM STREQUAL "SOURCE")
    # The language lets CMake choose a linker for a library that holds nothing else.
    set_source_files_properties(
      ${generated}
      ${in_target}
      EXTERNAL_OBJECT
      TRUE
      LANGUAGE
      ${LANGUAGE}
    )
  endif()
  # This C may be compiled as C++, under warnings that were chosen for the user's own code.
  set(flags -w)
  if("--relocatable" IN_LIST options AND NOT LANGUAGE STREQUAL "CUDA")
    list(APPEND flags -fno-lto)
  endif()
  set_property(
    SOURCE ${generated} ${UNPACKER} TARGET_DIRECTORY ${target}
    PROPERTY COMPILE_OPTIONS ${flags}
  )
  if(SOLID)
    _fatbin_link_zstd(${target} "${generated};${UNPACKER}")
  endif()
endfunction()

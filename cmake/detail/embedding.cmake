include_guard(GLOBAL)

include("${CMAKE_CURRENT_LIST_DIR}/codecs.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/llvm.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/paths.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/tool.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/usage.cmake")

function(_fatbin_is_device_library fatbin out_result)
  set(result FALSE)
  if(TARGET "${fatbin}")
    get_property(result TARGET ${fatbin} PROPERTY FATBIN_RELOCATABLE)
  endif()
  set(${out_result} "${result}" PARENT_SCOPE)
endfunction()

# FORMAT, or the default for `target`. LLVM_IR becomes LLVM_OBJECT for a target that compiles.
function(_fatbin_choose_format out_format)
  get_property(type TARGET ${target} PROPERTY TYPE)
  get_property(imported TARGET ${target} PROPERTY IMPORTED)
  if(type STREQUAL "UTILITY" AND "${arg_FORMAT}" STREQUAL "LLVM_IR" AND NOT arg_SOLID)
    set(${out_format} LLVM_IR PARENT_SCOPE)
    return()
  endif()
  if(imported OR type MATCHES "^(UTILITY|INTERFACE_LIBRARY)$")
    _fatbin_fail("this target compiles nothing. Embed into a program or a library that does.")
  endif()

  _fatbin_target_triple(triple)
  set(no_object "")
  if(type STREQUAL "OBJECT_LIBRARY")
    set(no_object "CMake drops ready-made objects from an object library")
  elseif(NOT triple)
    set(no_object "there is no object writer for ${CMAKE_SYSTEM_NAME} on ${CMAKE_SYSTEM_PROCESSOR}")
  endif()
  set(format "${arg_FORMAT}")
  if(no_object AND format MATCHES "OBJECT|LLVM_IR")
    _fatbin_fail("${no_object}. Use FORMAT SOURCE.")
  elseif(no_object)
    set(format SOURCE)
  elseif(format STREQUAL "LLVM_IR")
    set(format LLVM_OBJECT)
  elseif(NOT format)
    set(format OBJECT)
  endif()
  set(${out_format} ${format} PARENT_SCOPE)
endfunction()

# Sets `NAME` (for the templates), `file`, `producer` (a target, or nothing) and `options`.
function(_fatbin_describe_embedding fatbin)
  set(producer "")
  set(compress "${arg_COMPRESS}")
  if(TARGET "${fatbin}")
    _fatbin_file_of(${fatbin} file)
    if(NOT file)
      _fatbin_fail("the target '${fatbin}' was not made by add_fatbin.")
    endif()
    get_property(producer TARGET ${fatbin} PROPERTY NAME)
    string(REGEX REPLACE ".*::" "" NAME "${producer}")
    if(NOT compress)
      get_property(compress TARGET ${fatbin} PROPERTY _FATBIN_COMPRESS)
    endif()
  elseif(fatbin MATCHES "\\.(fatbin|cubin|ptx|ltoir|tilebc)$")
    _fatbin_resolve_input("${fatbin}" file)
    _fatbin_require_input("${fatbin}" "${file}")
    cmake_path(GET file STEM LAST_ONLY NAME)
  else()
    _fatbin_fail(
      "'${fatbin}' is neither an add_fatbin target nor a .fatbin, .cubin or .ptx file."
      "Call add_fatbin first."
    )
  endif()
  string(MAKE_C_IDENTIFIER "${NAME}" NAME)

  set(options --name=${NAME})
  _fatbin_is_device_library("${fatbin}" is_library)
  if(is_library OR arg_RELOCATABLE)
    _fatbin_refuse("nvlink would not find the code of the relocatable '${fatbin}'." SOLID LARGE)
    if(format MATCHES "LLVM")
      _fatbin_fail("the relocatable '${fatbin}' needs FORMAT OBJECT or SOURCE.")
    endif()
    list(APPEND options --relocatable)
  endif()
  if(arg_LARGE)
    list(APPEND options --large)
  endif()
  if(arg_SOLID)
    list(APPEND options --solid)
    if(compress MATCHES "speed|size")
      list(APPEND options --compress-mode=${compress})
    endif()
  endif()
  return(PROPAGATE NAME file producer options)
endfunction()

# Sets `language` and `extension` for generated C, which is valid C++ too.
function(_fatbin_source_language)
  get_property(enabled GLOBAL PROPERTY ENABLED_LANGUAGES)
  foreach(pair IN ITEMS C:c CXX:cpp CUDA:cu)
    string(REGEX MATCH "^(.+):(.+)$" pair "${pair}")
    if(CMAKE_MATCH_1 IN_LIST enabled AND CMAKE_${CMAKE_MATCH_1}_COMPILER_LOADED)
      set(language ${CMAKE_MATCH_1} PARENT_SCOPE)
      set(extension ${CMAKE_MATCH_2} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  if(NOT format STREQUAL "LLVM_IR")
    _fatbin_fail("the project must enable C, CXX or CUDA.")
  endif()
  set(extension c PARENT_SCOPE)
endfunction()

# One target owns the generated files, so that all who embed them wait for it and none races it.
function(_fatbin_add_embedding_owner owner)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${owner}.dir")
  _fatbin_config_folder(config)
  _fatbin_make_folder("${folder}${config}")
  set(base "${folder}${config}/${NAME}.fatbin")
  set(object "${base}.o")
  if(WIN32)
    set(object "${base}.obj")
  endif()

  if(arg_SOLID)
    set(unpacker "${folder}/${NAME}.unpack.${extension}")
    _fatbin_configure_template(solid_header.h.in "${folder}/${NAME}.fatbin.h")
    _fatbin_configure_template(unpack.c.in "${unpacker}")
  else()
    set(unpacker "")
    _fatbin_configure_template(header.h.in "${folder}/${NAME}.fatbin.h")
  endif()

  _fatbin_target_triple(triple)
  if(format STREQUAL "OBJECT")
    set(data "${object}")
    list(APPEND options --target=${triple} "--object=${data}")
  elseif(format STREQUAL "SOURCE")
    set(data "${base}.${extension}")
    list(APPEND options "--source=${data}")
    set(unpacker "")
  else()
    set(data "${base}.ll")
    list(APPEND options "--llvm-ir=${data}")
  endif()
  _fatbin_tool(tool)
  add_custom_command(
    OUTPUT "${data}"
    COMMAND "${tool}" embed "${file}" ${options}
    DEPENDS "${tool}" "${file}"
    COMMENT "${NAME}: embedding"
    VERBATIM
  )
  set(linked "${data}")
  if(format STREQUAL "LLVM_OBJECT")
    _fatbin_find_llvm_tool(llc llc)
    set(linked "${object}")
    add_custom_command(
      OUTPUT "${object}"
      COMMAND
        "${llc}" -mtriple=${triple} -relocation-model=pic -filetype=obj "${data}" -o "${object}"
      DEPENDS "${data}"
      COMMENT "${NAME}: compiling the host module"
      VERBATIM
    )
  endif()

  add_custom_target(${owner} DEPENDS "${linked}")
  if(producer)
    add_dependencies(${owner} ${producer})
  endif()
  set_target_properties(
    ${owner}
    PROPERTIES
      FOLDER Fatbin
      _FATBIN_FOLDER "${folder}"
      _FATBIN_DATA "${data}"
      _FATBIN_LINKED "${linked}"
      _FATBIN_UNPACKER "${unpacker}"
  )
endfunction()

function(_fatbin_link_zstd unpacker_sources)
  _fatbin_find_codec(zstd REQUIRED)
  set_property(
    SOURCE ${unpacker_sources} TARGET_DIRECTORY ${target}
    PROPERTY INCLUDE_DIRECTORIES "${FATBIN_ZSTD_INCLUDE_DIR}"
  )
  # Properties, since target_link_libraries would have to match the signature that the user chose.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${FATBIN_ZSTD_LIBRARY}")
  get_property(type TARGET ${target} PROPERTY TYPE)
  if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(
      TARGET ${target}
      APPEND
      PROPERTY
        INTERFACE_LINK_LIBRARIES
          "$<BUILD_INTERFACE:${FATBIN_ZSTD_LIBRARY}>$<INSTALL_INTERFACE:zstd>"
    )
  endif()
endfunction()

# A device library that was defined after embed_fatbin would be missing from the device link.
function(_fatbin_check_embedded_libraries target fatbin)
  set(call "embed_fatbin(${target})")
  get_property(embedded TARGET ${target} PROPERTY _FATBIN_EMBEDDED_TARGETS)
  _fatbin_link_closure(${fatbin} used unknown)
  foreach(library IN LISTS used)
    _fatbin_is_device_library(${library} is_library)
    if(is_library AND NOT library IN_LIST embedded)
      _fatbin_fail("'${fatbin}' uses '${library}', which is defined later. Move this call down.")
    endif()
  endforeach()
endfunction()

# A linker takes a symbol from the first static library that has it, and says nothing of the others.
function(_fatbin_check_name_is_unambiguous)
  get_property(type TARGET ${target} PROPERTY TYPE)
  get_property(files GLOBAL PROPERTY _FATBIN_FILES_${NAME})
  get_property(in_archive GLOBAL PROPERTY _FATBIN_IN_ARCHIVE_${NAME})
  if(type STREQUAL "STATIC_LIBRARY")
    set(in_archive TRUE)
    set_property(GLOBAL PROPERTY _FATBIN_IN_ARCHIVE_${NAME} TRUE)
  endif()
  list(REMOVE_ITEM files "${file}")
  if(files AND in_archive)
    list(GET files 0 other)
    _fatbin_warn(
      "'${file}' and '${other}' are both embedded as '${NAME}'."
      "A program that links both gets one of them twice. Rename one."
    )
  endif()
  set_property(GLOBAL APPEND PROPERTY _FATBIN_FILES_${NAME} "${file}")
endfunction()

function(_fatbin_embed_one fatbin)
  _fatbin_describe_embedding("${fatbin}")
  _fatbin_source_language()

  string(MD5 variant "${file};${options};${format};${extension}")
  get_property(earlier TARGET ${target} PROPERTY _FATBIN_EMBEDDED_${NAME})
  if("${earlier}" STREQUAL variant)
    return()
  elseif(earlier)
    _fatbin_fail("it embeds another fatbin named '${NAME}' already. Rename one of them.")
  endif()
  set_property(TARGET ${target} PROPERTY _FATBIN_EMBEDDED_${NAME} ${variant})
  set_property(TARGET ${target} APPEND PROPERTY _FATBIN_EMBEDDED_TARGETS ${producer})
  _fatbin_check_name_is_unambiguous()

  get_property(variants GLOBAL PROPERTY _FATBIN_VARIANTS_${NAME})
  list(APPEND variants ${variant})
  list(FIND variants ${variant} number)
  set(owner ${NAME}.embed${number})
  if(NOT TARGET ${owner})
    set_property(GLOBAL APPEND PROPERTY _FATBIN_VARIANTS_${NAME} ${variant})
    _fatbin_add_embedding_owner(${owner})
  endif()
  foreach(property IN ITEMS FOLDER DATA LINKED UNPACKER)
    get_property(embedded_${property} TARGET ${owner} PROPERTY _FATBIN_${property})
  endforeach()

  add_dependencies(${target} ${owner})
  if(format MATCHES "LLVM")
    set_property(TARGET ${target} APPEND PROPERTY FATBIN_LLVM_IR_FILES "${embedded_DATA}")
  endif()
  if(format STREQUAL "LLVM_IR")
    return()
  endif()

  target_include_directories(${target} PRIVATE "${embedded_FOLDER}")
  target_sources(${target} PRIVATE "${embedded_LINKED}" ${embedded_UNPACKER})
  _fatbin_expand_configs("${embedded_LINKED}" generated)
  set(in_target TARGET_DIRECTORY ${target} PROPERTIES)
  set_source_files_properties(${generated} ${in_target} GENERATED TRUE)
  set_source_files_properties(
    ${generated}
    ${embedded_UNPACKER}
    ${in_target}
    SKIP_UNITY_BUILD_INCLUSION
    TRUE
    SKIP_PRECOMPILE_HEADERS
    TRUE
    SKIP_LINTING
    TRUE
  )
  if(NOT format STREQUAL "SOURCE")
    # The language lets CMake choose a linker for a library that holds nothing else.
    set_source_files_properties(
      ${generated}
      ${in_target}
      EXTERNAL_OBJECT
      TRUE
      LANGUAGE
      ${language}
    )
  endif()
  # This C may be compiled as C++, under warnings that were chosen for the user's own code.
  set(flags -w)
  if("--relocatable" IN_LIST options AND NOT language STREQUAL "CUDA")
    list(APPEND flags -fno-lto)
  endif()
  set_property(
    SOURCE ${generated} ${embedded_UNPACKER} TARGET_DIRECTORY ${target}
    PROPERTY COMPILE_OPTIONS ${flags}
  )
  if(arg_SOLID)
    _fatbin_link_zstd("${generated};${embedded_UNPACKER}")
  endif()
endfunction()

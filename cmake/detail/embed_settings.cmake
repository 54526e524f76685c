include_guard(GLOBAL)

# A request is a record of one call of embed_fatbin: its keywords, the CONSUMER, and what the
# call's folder says about languages and the platform.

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

function(_fatbin_settle_request request target)
  _fatbin_get(${request} CALL FORMAT SOLID)
  _fatbin_choose_format("${CALL}" ${target} "${FORMAT}" ${SOLID} form)
  _fatbin_source_language("${CALL}" ${form} language extension)
  _fatbin_target_triple(triple)
  _fatbin_tool("${CALL}" tool)
  _fatbin_define(${request} CONSUMER ${target} FORM ${form} TRIPLE "${triple}" TOOL "${tool}")
  _fatbin_define(${request} LANGUAGE "${language}" EXTENSION ${extension})
  _fatbin_variables(version PROJECT_VERSION)
  _fatbin_define(${request} PROJECT "${CMAKE_PROJECT_NAME};${PROJECT_NAME};${version}")
endfunction()

# What symbols end in. A linker takes a symbol from the first library that has it, so another
# project's fatbin of one name needs another tag. No path goes into it, which keeps builds
# reproducible.
function(_fatbin_consumer_tag request out_tag)
  _fatbin_get(${request} CONSUMER PROJECT)
  string(MD5 hash "${PROJECT};${CONSUMER}")
  string(SUBSTRING ${hash} 0 12 tag)
  set(${out_tag} ${tag} PARENT_SCOPE)
endfunction()

# The modules of a pack share its tag, though calls from other folders may be in other projects.
function(_fatbin_pack_tag request out_tag)
  _fatbin_get(${request} CONSUMER)
  _fatbin_get(consumer/${CONSUMER} PACK_TAG)
  if(PACK_TAG STREQUAL "")
    _fatbin_consumer_tag(${request} PACK_TAG)
    _fatbin_define(consumer/${CONSUMER} PACK_TAG ${PACK_TAG})
  endif()
  set(${out_tag} ${PACK_TAG} PARENT_SCOPE)
endfunction()

# All who embed one file share its tag, so that a program holds it once.
function(_fatbin_choose_tag request name file out_tag)
  string(MD5 id "${name};${file}")
  _fatbin_get(tag/${id} TAG)
  if(TAG STREQUAL "")
    _fatbin_consumer_tag(${request} TAG)
    _fatbin_define(tag/${id} TAG ${TAG})
  endif()
  set(${out_tag} ${TAG} PARENT_SCOPE)
endfunction()

# The producer is a target, or nothing.
function(
  _fatbin_locate_embedded
  request
  fatbin
  out_name
  out_file
  out_producer
)
  _fatbin_get(${request} CALL DATA)
  set(producer "")
  if(TARGET "${fatbin}")
    _fatbin_file_of(${fatbin} file)
    if(NOT file)
      _fatbin_fail("${CALL}" "the target '${fatbin}' was not made by add_fatbin.")
    endif()
    get_property(producer TARGET ${fatbin} PROPERTY NAME)
    string(REGEX REPLACE ".*::" "" name "${producer}")
  elseif(DATA OR fatbin MATCHES "\\.(fatbin|cubin|ptx|ltoir|tilebc|optixir)$")
    _fatbin_resolve_input("${CALL}" "${fatbin}" file)
    cmake_path(GET file STEM LAST_ONLY name)
  else()
    _fatbin_fail(
      "${CALL}"
      "'${fatbin}' is neither an add_fatbin target nor a .fatbin, .cubin or .ptx file."
      "Call add_fatbin first, or add DATA to embed any file as it is."
    )
  endif()
  string(MAKE_C_IDENTIFIER "${name}" name)
  set(${out_name} "${name}" PARENT_SCOPE)
  set(${out_file} "${file}" PARENT_SCOPE)
  set(${out_producer} "${producer}" PARENT_SCOPE)
endfunction()

# The IMAGE of an add_fatbin target, or nothing.
function(_fatbin_image_of_embedded item out_image)
  set(FATBIN_IMAGE "")
  if(TARGET "${item}")
    _fatbin_get_target(${item} FATBIN_IMAGE)
  elseif(item MATCHES "\\.optixir$")
    set(FATBIN_IMAGE optix-ir)
  endif()
  set(${out_image} "${FATBIN_IMAGE}" PARENT_SCOPE)
endfunction()

# The options of `fatbin embed` that the keywords call for.
function(_fatbin_embedding_options request fatbin producer out_options)
  _fatbin_get(${request} CALL FORM LARGE SOLID RELOCATABLE DATA)
  set(options "")
  _fatbin_macros_of_embedded("${fatbin}" macros)
  if(NOT macros STREQUAL "")
    set(reason "the variants of '${fatbin}' would clash in a device link.")
    _fatbin_refuse(${request} "${reason}" RELOCATABLE)
  endif()
  _fatbin_joins_device_link("${fatbin}" is_library)
  _fatbin_image_of_embedded("${fatbin}" image)
  if(NOT image STREQUAL "")
    _fatbin_refuse(${request} "an unpacker gives a fatbin, and '${fatbin}' is a bare image." SOLID)
  endif()
  if(DATA OR image STREQUAL "optix-ir")
    _fatbin_refuse(${request} "'${fatbin}' is embedded as plain bytes." SOLID RELOCATABLE)
    list(APPEND options --data)
    if(NOT macros STREQUAL "")
      list(APPEND options --variants)
    endif()
  elseif(is_library OR RELOCATABLE)
    set(reason "nvlink would not find the code of the relocatable '${fatbin}'.")
    _fatbin_refuse(${request} "${reason}" SOLID LARGE)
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
    _fatbin_get(${request} COMPRESS)
    if(NOT COMPRESS)
      _fatbin_get("${producer}" COMPRESS)
    endif()
    if(COMPRESS MATCHES "speed|size")
      list(APPEND options --compress-mode=${COMPRESS})
    endif()
  endif()
  set(${out_options} "${options}" PARENT_SCOPE)
endfunction()

# Gives a record of one fatbin in one form, which is the same for all requests that ask for that.
# A solid one is a part of its target's pack, and so no other target shares it.
function(_fatbin_describe_embedding request fatbin given_name out_embedding)
  _fatbin_get(${request} CALL FORM EXTENSION SOLID RELOCATABLE CONSUMER)
  _fatbin_locate_embedded(${request} "${fatbin}" name file producer)
  if(NOT given_name STREQUAL "")
    set(name ${given_name})
  endif()
  _fatbin_embedding_options(${request} "${fatbin}" "${producer}" options)
  string(MD5 id "${name};${file};${options};${FORM};${EXTENSION}")
  set(embedding embedding/${id})
  if(SOLID)
    string(APPEND embedding /${CONSUMER})
  endif()
  set(${out_embedding} ${embedding} PARENT_SCOPE)
  _fatbin_count(${embedding} uses)
  if(uses GREATER 1)
    return()
  endif()

  _fatbin_define(${embedding} NAME ${name} FILE "${file}" PRODUCER "${producer}")
  _fatbin_macros_of_embedded("${fatbin}" macros)
  _fatbin_is_device_library("${fatbin}" is_library)
  set(is_loadable TRUE)
  if(is_library OR RELOCATABLE OR "--data" IN_LIST options OR file MATCHES "\\.ltoir$")
    set(is_loadable FALSE)
  endif()
  _fatbin_define(${embedding} MACROS "${macros}" IS_LOADABLE ${is_loadable})
  if(SOLID)
    _fatbin_pack_tag(${request} tag)
    _fatbin_define(${embedding} PACK_OPTIONS "${options}" SUFFIX _${tag})
    _fatbin_define(${embedding} OPTIONS "--name=${name};${options};--tag=${tag}")
  else()
    _fatbin_name_symbols(${request} ${embedding} "${file}" "${options}")
  endif()
endfunction()

# Defines the SUFFIX and OPTIONS of an embedding that is not solid. `content` tells it from others.
function(_fatbin_name_symbols request embedding content options)
  _fatbin_get(${request} FORM)
  _fatbin_get(${embedding} NAME)
  # A custom target has no header to lead it to tagged names.
  set(suffix "")
  if(NOT FORM STREQUAL "LLVM_IR")
    _fatbin_choose_tag(${request} ${NAME} "${content}" tag)
    list(APPEND options --tag=${tag})
    set(suffix _${tag})
  endif()
  _fatbin_define(${embedding} OPTIONS "--name=${NAME};${options}" SUFFIX "${suffix}")
endfunction()

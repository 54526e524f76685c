include_guard(GLOBAL)

# The files of an embedding are made once, by a target that owns them, so that no two consumers race
# to write them. Their record has the OWNER, the DATA that the tool writes, and the file that is
# LINKED.

function(_fatbin_write_embedding_header request embedding folder)
  _fatbin_get(${request} SOLID)
  _fatbin_get(${embedding} NAME SUFFIX MACROS HEADER_FILES)
  set(template header.h.in)
  set(keys "")
  if(NOT MACROS STREQUAL "")
    set(template variant_header.h.in)
    _fatbin_variant_header_keys("${MACROS}" ${SOLID} keys)
  elseif(NOT HEADER_FILES STREQUAL "")
    set(template headers_header.h.in)
  elseif(SOLID)
    set(template solid_header.h.in)
  endif()
  _fatbin_render(${template} text ${keys} NAME ${NAME} TAG "${SUFFIX}")
  _fatbin_write("${folder}/${NAME}.fatbin.h" "${text}")
endfunction()

# CMake has all objects of a target wait for each rule that makes one of its sources, but it does
# not look behind a byproduct. Ninja does, and so only the step that reads `file` waits for it.
function(_fatbin_outputs_for_consumer file out_stamp out_outputs)
  set(stamp "")
  set(outputs "${file}")
  if(CMAKE_GENERATOR MATCHES "Ninja")
    set(stamp "${file}.stamp")
    set(outputs "${stamp}" BYPRODUCTS "${file}")
  endif()
  set(${out_stamp} "${stamp}" PARENT_SCOPE)
  set(${out_outputs} "${outputs}" PARENT_SCOPE)
endfunction()

# These two give the file that the owner has to ask for.
function(
  _fatbin_add_embed_rule
  request
  embedding
  option
  data
  out_goal
)
  _fatbin_get(${request} FORM SOLID TOOL TRIPLE)
  _fatbin_get(${embedding} NAME FILE MODULES HEADER_FILES OPTIONS)
  set(command embed)
  if(SOLID)
    set(command step embed)
  elseif(NOT HEADER_FILES STREQUAL "")
    set(command embed --options-file)
  endif()
  list(APPEND OPTIONS "--${option}=${data}")
  if(FORM STREQUAL "OBJECT")
    list(APPEND OPTIONS --target=${TRIPLE})
  endif()
  set(stamp "")
  set(outputs "${data}")
  if(NOT FORM MATCHES "LLVM")
    _fatbin_outputs_for_consumer("${data}" stamp outputs)
  endif()
  if(stamp)
    # Any text will do, and `cmake -E touch` would take longer than the embedding.
    list(APPEND OPTIONS "--header=${stamp}")
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${TOOL}" ${command} "${FILE}" ${OPTIONS}
    DEPENDS "${TOOL}" "${FILE}" ${MODULES} ${HEADER_FILES}
    COMMENT "${NAME}: embedding"
    VERBATIM
  )
  list(GET outputs 0 goal)
  set(${out_goal} "${goal}" PARENT_SCOPE)
endfunction()

function(
  _fatbin_add_llc_rule
  request
  embedding
  data
  object
  out_goal
)
  _fatbin_get(${request} CALL TRIPLE)
  _fatbin_get(${embedding} NAME)
  _fatbin_find_llc(llc)
  _fatbin_llvm_tool("${CALL}" "${llc}" llc llc)
  _fatbin_outputs_for_consumer("${object}" stamp outputs)
  set(touch "")
  if(stamp)
    set(
      touch
      COMMAND
      "${CMAKE_COMMAND}"
      -E
      touch
      "${stamp}"
    )
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND
      "${llc}" -mtriple=${TRIPLE} -relocation-model=pic -filetype=obj "${data}" -o "${object}"
      ${touch}
    DEPENDS "${data}"
    COMMENT "${NAME}: compiling the host module"
    VERBATIM
  )
  list(GET outputs 0 goal)
  set(${out_goal} "${goal}" PARENT_SCOPE)
endfunction()

# Defines the record `files`, but for its owner.
function(
  _fatbin_add_embedding_rules
  request
  embedding
  files
  folder
  out_goal
)
  _fatbin_get(${request} FORM EXTENSION)
  _fatbin_get(${embedding} NAME)
  _fatbin_config_folder(config)
  _fatbin_make_folder("${folder}${config}")
  set(base "${folder}${config}/${NAME}.fatbin")
  set(object "${base}.o")
  if(WIN32)
    set(object "${base}.obj")
  endif()
  if(FORM STREQUAL "OBJECT")
    set(option object)
    set(data "${object}")
  elseif(FORM STREQUAL "SOURCE")
    set(option source)
    set(data "${base}.${EXTENSION}")
  else()
    set(option llvm-ir)
    set(data "${base}.ll")
  endif()
  _fatbin_add_embed_rule(${request} ${embedding} ${option} "${data}" goal)
  set(linked "${data}")
  if(FORM STREQUAL "LLVM_OBJECT")
    set(linked "${object}")
    _fatbin_add_llc_rule(${request} ${embedding} "${data}" "${object}" goal)
  endif()
  _fatbin_define(${files} DATA "${data}" LINKED "${linked}")
  set(${out_goal} "${goal}" PARENT_SCOPE)
endfunction()

function(_fatbin_add_owner owner)
  add_custom_target(${owner})
  set_property(TARGET ${owner} PROPERTY FOLDER Fatbin)
endfunction()

# The owner of many files of `consumer`. A target takes rules only from its own folder.
function(_fatbin_common_owner consumer out_owner)
  set(record "owner/${consumer}/${CMAKE_CURRENT_BINARY_DIR}")
  _fatbin_get("${record}" OWNER)
  if(OWNER STREQUAL "")
    _fatbin_count(owners number)
    set(OWNER fatbin.embedding${number})
    _fatbin_add_owner(${OWNER})
    _fatbin_define("${record}" OWNER ${OWNER})
  endif()
  set(${out_owner} ${OWNER} PARENT_SCOPE)
endfunction()

# Gives the record of the files, whose rules it adds unless another consumer has done so.
function(_fatbin_files_of_embedding request embedding out_files)
  set(files ${embedding}/files)
  _fatbin_get(${files} OWNER)
  if(NOT OWNER STREQUAL "")
    set(${out_files} ${files} PARENT_SCOPE)
    return()
  endif()

  _fatbin_get(${request} CONSUMER)
  _fatbin_get(${embedding} NAME PRODUCER HEADER_FILES)
  _fatbin_count(embeddings/${NAME} number)
  math(EXPR number "${number} - 1")
  set(owner ${NAME}.embed${number})
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${owner}.dir")
  _fatbin_count(owners/${CONSUMER} count)
  _fatbin_are_too_many(${count} too_many)
  if(too_many)
    # No other consumer may wait for this owner, since one of its fatbins might wait for that one.
    set(files ${embedding}/files/${CONSUMER})
    _fatbin_common_owner(${CONSUMER} owner)
  else()
    _fatbin_add_owner(${owner})
  endif()
  _fatbin_add_embedding_rules(${request} ${embedding} ${files} "${folder}" goal)
  _fatbin_write_embedding_header(${request} ${embedding} "${folder}")
  target_sources(${owner} PRIVATE "${goal}")
  if(NOT PRODUCER STREQUAL "")
    _fatbin_wait_for_fatbin(${owner} ${PRODUCER})
  endif()
  foreach(header IN LISTS HEADER_FILES)
    _fatbin_wait_for_file(${owner} "${header}")
  endforeach()
  _fatbin_define(${files} OWNER ${owner})
  set(${out_files} ${files} PARENT_SCOPE)
endfunction()

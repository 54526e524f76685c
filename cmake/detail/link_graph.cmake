include_guard(GLOBAL)

# A walk over the targets that a fatbin links. It gives findings of the form
# "<tag>|<condition>|<node>", so that list filters can pick from a long chain without a loop:
#
#   fatbin    another add_fatbin target          usage    it has options, features or conditions
#   archive   it may hold code from nvcc -dc     wait     it may generate headers
#   runtime   it needs CUDA::cudadevrt           unknown  no target has this name
#
# The condition is 1, or a record whose EXPRESSION says if the link exists. A node is a record with
# what the target was like in this `pass`.

function(_fatbin_is_fatbin item out_result)
  set(result FALSE)
  if(TARGET "${item}")
    _fatbin_get_target(${item} FATBIN_RELOCATABLE)
    if(NOT FATBIN_RELOCATABLE STREQUAL "")
      set(result TRUE)
    endif()
  endif()
  set(${out_result} ${result} PARENT_SCOPE)
endfunction()

# Defines what `target` asks of CUDA code, and gives whether that needs more than CMake's own lists.
function(_fatbin_read_usage target node out_has_usage)
  _fatbin_get_target(${target} INTERFACE_COMPILE_OPTIONS INTERFACE_COMPILE_FEATURES SYSTEM)
  _fatbin_get_target(${target} INTERFACE_INCLUDE_DIRECTORIES INTERFACE_COMPILE_DEFINITIONS)
  _fatbin_get_target(${target} IMPORTED IMPORTED_NO_SYSTEM)
  set(system "")
  if(SYSTEM AND NOT IMPORTED_NO_SYSTEM)
    set(system "${INTERFACE_INCLUDE_DIRECTORIES}")
  endif()
  foreach(property IN ITEMS INTERFACE_INCLUDE_DIRECTORIES INTERFACE_COMPILE_DEFINITIONS)
    if(NOT ${property} MATCHES "\\$<(COMPILE_LANG|CUDA_COMPILER_ID)")
      set(${property} "")
    endif()
  endforeach()
  set(all "${INTERFACE_COMPILE_OPTIONS}${INTERFACE_COMPILE_FEATURES}${system}")
  string(APPEND all "${INTERFACE_INCLUDE_DIRECTORIES}${INTERFACE_COMPILE_DEFINITIONS}")
  if(all STREQUAL "")
    set(${out_has_usage} FALSE PARENT_SCOPE)
    return()
  endif()
  set(${out_has_usage} TRUE PARENT_SCOPE)
  _fatbin_define(
    ${node}
    OPTIONS
    "${INTERFACE_COMPILE_OPTIONS}"
    FEATURES
    "${INTERFACE_COMPILE_FEATURES}"
    INCLUDES_BY_LANGUAGE
    "${INTERFACE_INCLUDE_DIRECTORIES}"
    DEFINITIONS_BY_LANGUAGE
    "${INTERFACE_COMPILE_DEFINITIONS}"
    SYSTEM_INCLUDES
    "${system}"
    IMPORTED
    "${IMPORTED}"
  )
endfunction()

# The targets that may have to run before the headers of `target` exist.
function(_fatbin_header_makers target out_targets)
  _fatbin_get_target(${target} MANUALLY_ADDED_DEPENDENCIES SOURCES BINARY_DIR _FATBIN_OWN_EDGES)
  set(makers "${MANUALLY_ADDED_DEPENDENCIES}")
  list(REMOVE_ITEM makers "" ${_FATBIN_OWN_EDGES})
  _fatbin_headers_among("${SOURCES}" headers)
  foreach(header IN LISTS headers)
    cmake_path(ABSOLUTE_PATH header BASE_DIRECTORY "${BINARY_DIR}")
    get_source_file_property(generated "${header}" TARGET_DIRECTORY ${target} GENERATED)
    if(generated)
      list(APPEND makers ${target})
      break()
    endif()
  endforeach()
  set(${out_targets} "${makers}" PARENT_SCOPE)
endfunction()

function(_fatbin_read_node target node)
  _fatbin_get_target(${target} TYPE IMPORTED INTERFACE_LINK_LIBRARIES CUDA_SEPARABLE_COMPILATION)
  _fatbin_get_target(${target} FATBIN_RELOCATABLE FATBIN_DEVICE_RUNTIME)
  set(tags "")
  if(NOT FATBIN_RELOCATABLE STREQUAL "")
    list(APPEND tags fatbin)
  elseif(IMPORTED AND TYPE MATCHES "^(STATIC|UNKNOWN)_" AND NOT target MATCHES "^CUDA::")
    get_target_property(location ${target} LOCATION)
    if(location MATCHES "\\.(a|lib)$")
      list(APPEND tags archive)
      _fatbin_define(${node} LOCATION "${location}")
    endif()
  elseif(CUDA_SEPARABLE_COMPILATION AND NOT IMPORTED AND TYPE MATCHES "^(STATIC|OBJECT)_")
    list(APPEND tags archive)
  endif()
  if(FATBIN_DEVICE_RUNTIME)
    list(APPEND tags runtime)
  endif()
  _fatbin_read_usage(${target} ${node} has_usage)
  if(has_usage)
    list(APPEND tags usage)
  endif()
  _fatbin_header_makers(${target} makers)
  if(makers)
    list(APPEND tags wait)
  endif()
  _fatbin_whole_items("${INTERFACE_LINK_LIBRARIES}" links)
  _fatbin_define(
    ${node}
    NAME
    ${target}
    TAGS
    "${tags}"
    LINKS
    "${links}"
    MAKERS
    "${makers}"
  )
endfunction()

# An imported target that only `folder` sees stays as it was at the end of that folder.
function(_fatbin_node_for pass folder item out_node)
  string(MD5 id "${item}")
  foreach(node IN ITEMS ${folder}/${id} ${pass}/${id})
    _fatbin_get(${node} NAME)
    if(NOT NAME STREQUAL "")
      set(${out_node} ${node} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  set(node ${pass}/${id})
  if(TARGET "${item}")
    _fatbin_get_target(${item} ALIASED_TARGET IMPORTED IMPORTED_GLOBAL)
    if(IMPORTED AND NOT IMPORTED_GLOBAL)
      set(node ${folder}/${id})
    endif()
    if(ALIASED_TARGET)
      _fatbin_define(${node} NAME "${item}" LINKS ${ALIASED_TARGET})
    else()
      _fatbin_read_node(${item} ${node})
    endif()
  elseif(item MATCHES "^CUDA::cudadevrt$|/(libcudadevrt\\.a|cudadevrt\\.lib)$")
    _fatbin_define(${node} NAME "${item}" TAGS runtime)
  elseif(IS_ABSOLUTE "${item}" AND item MATCHES "\\.(a|lib|o|obj)$")
    _fatbin_define(
      ${node}
      NAME
      "${item}"
      TAGS
      archive
      LOCATION
      "${item}"
    )
  else()
    _fatbin_define(${node} NAME "${item}" TAGS unknown)
  endif()
  set(${out_node} ${node} PARENT_SCOPE)
endfunction()

# The links that a generator expression stands for, as entries of a walk.
function(_fatbin_expand_link use condition item out_entries)
  string(REPLACE "$<SEMICOLON>" ";" item "${item}")
  # What is only for the link must not hide its neighbours in a larger expression.
  if(NOT item MATCHES "^\\$<LINK_")
    string(REGEX REPLACE "\\$<LINK_ONLY:[^<>]*>" "" item "${item}")
    string(REGEX REPLACE "\\$<LINK_LIBRARY:[^<>,]*,([^<>,]*)>" "\\1" item "${item}")
  endif()
  set(entries "")
  set(wrappers "BUILD_INTERFACE:|BUILD_LOCAL_INTERFACE:|COMPILE_ONLY:|LINK_(LIBRARY|GROUP):[^,]*,")
  if(item MATCHES "^\\$<(${wrappers})([^<>]*)>$")
    string(REPLACE "," ";" entries "${CMAKE_MATCH_3}")
    if(CMAKE_MATCH_1 STREQUAL "COMPILE_ONLY:")
      set(use compile)
    endif()
    list(TRANSFORM entries PREPEND "${use}|${condition}|")
  elseif(
    NOT item MATCHES "\\$<(LINK_|HOST_LINK|DEVICE_LINK|COMPILE_ONLY|INSTALL_INTERFACE:[^>]*>$)"
  )
    # Any word may be a target that the expression names.
    _fatbin_get(${condition} EXPRESSION)
    string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" words "${item}")
    foreach(word IN LISTS words)
      set(expression "$<IN_LIST:${word},${item}>")
      if(EXPRESSION)
        set(expression "$<AND:${EXPRESSION},${expression}>")
      endif()
      string(MD5 id "${expression}")
      _fatbin_count(${id} uses)
      if(uses EQUAL 1)
        _fatbin_define(${id} EXPRESSION "${expression}")
      endif()
      list(APPEND entries "${use}|${id}|${word}")
    endforeach()
  endif()
  set(${out_entries} "${entries}" PARENT_SCOPE)
endfunction()

# With `depth` DIRECT it does not look behind other fatbins. With ALL it does, and takes over their
# FINDINGS where this pass has them already.
function(
  _fatbin_walk
  pass
  folder
  root
  depth
  out_findings
)
  set(findings "")
  set(seen "")
  _fatbin_get(${root} FOLDER_LIBRARIES)
  set(pending "all|1|${root};compile|1|${FOLDER_LIBRARIES}")
  while(pending MATCHES "^([a-z]+)\\|([^|]+)\\|([^;]*)")
    set(use ${CMAKE_MATCH_1})
    set(condition ${CMAKE_MATCH_2})
    set(item "${CMAKE_MATCH_3}")
    list(POP_FRONT pending entry)
    if(entry IN_LIST seen OR "all|1|${item}" IN_LIST seen OR item MATCHES "^(::@|$)")
      continue()
    endif()
    list(APPEND seen "${entry}")
    if(item MATCHES "^\\$<")
      _fatbin_expand_link(${use} ${condition} "${item}" entries)
      list(PREPEND pending ${entries})
      continue()
    endif()

    _fatbin_node_for(${pass} ${folder} "${item}" node)
    _fatbin_get(${node} NAME TAGS LINKS)
    if("fatbin" IN_LIST TAGS AND NOT NAME STREQUAL root)
      _fatbin_get(${pass}/findings/${NAME} FINDINGS)
      if(depth STREQUAL "DIRECT")
        set(LINKS "")
      elseif(FINDINGS AND entry MATCHES "^all\\|1\\|")
        list(APPEND findings ${FINDINGS})
        continue()
      endif()
    endif()

    # Device code may call that of its private libraries.
    set(private "${LINKS}")
    list(FILTER private INCLUDE REGEX "^\\$<LINK_ONLY:[^<>]*>$")
    list(TRANSFORM private REPLACE "^\\$<LINK_ONLY:(.*)>$" "link|${condition}|\\1")
    list(TRANSFORM LINKS PREPEND "${use}|${condition}|")
    if(TAGS MATCHES "archive|fatbin" AND NOT use STREQUAL "compile")
      list(APPEND LINKS ${private})
    endif()
    list(PREPEND pending ${LINKS})
    if(use STREQUAL "link")
      _fatbin_is_device_library("${NAME}" is_library)
      list(FILTER TAGS INCLUDE REGEX "archive|fatbin|runtime")
      if(NOT is_library)
        list(REMOVE_ITEM TAGS fatbin)
      endif()
    elseif(use STREQUAL "compile")
      list(FILTER TAGS INCLUDE REGEX "usage|wait")
    endif()
    list(TRANSFORM TAGS APPEND "|${condition}|${node}")
    list(APPEND findings ${TAGS})
  endwhile()
  list(REMOVE_DUPLICATES findings)
  set(${out_findings} "${findings}" PARENT_SCOPE)
endfunction()

# The nodes of the findings that start with `pattern`, such as "fatbin\\|1".
function(_fatbin_nodes_among findings pattern out_nodes)
  list(FILTER findings INCLUDE REGEX "^${pattern}\\|")
  list(TRANSFORM findings REPLACE "^.*\\|" "")
  list(REMOVE_DUPLICATES findings)
  set(${out_nodes} "${findings}" PARENT_SCOPE)
endfunction()

function(_fatbin_names_among findings pattern out_names)
  _fatbin_nodes_among("${findings}" "${pattern}" nodes)
  set(names "")
  foreach(node IN LISTS nodes)
    _fatbin_get(${node} NAME)
    list(APPEND names "${NAME}")
  endforeach()
  set(${out_names} "${names}" PARENT_SCOPE)
endfunction()

include_guard(GLOBAL)

# A device library needs those that it uses in the same device link, so they are embedded with it.
# They are sought at the end of the call's folder, which may be the only one to see an imported
# target, and again at the end of the project, when no link can be added any more.

# Relocatable variants do not, since their symbols would clash. A bare image is wanted for its bytes.
function(_fatbin_joins_device_link item out_result)
  _fatbin_is_device_library("${item}" result)
  _fatbin_macros_of_embedded("${item}" macros)
  _fatbin_image_of_embedded("${item}" image)
  if(NOT "${macros}${image}" STREQUAL "")
    set(result FALSE)
  endif()
  set(${out_result} "${result}" PARENT_SCOPE)
endfunction()

# An item is "<request>|<device library>".
function(_fatbin_embed_used_libraries items)
  _fatbin_count(passes pass)
  foreach(item IN LISTS items)
    if(NOT CMAKE_CURRENT_BINARY_DIR STREQUAL CMAKE_BINARY_DIR)
      _fatbin_defer("${CMAKE_SOURCE_DIR}" _fatbin_embed_used_libraries "${item}")
    endif()
    string(REPLACE "|" ";" item "${item}")
    list(POP_FRONT item request root)
    _fatbin_get(${request} CONSUMER)
    set(pending ${root})
    while(NOT pending STREQUAL "")
      list(POP_BACK pending library)
      _fatbin_count(pass/${pass}/${CONSUMER}/${library} visits)
      if(visits EQUAL 1)
        _fatbin_embed_direct_libraries(${request} pass/${pass} ${library} used)
        list(APPEND pending ${used})
      endif()
    endwhile()
  endforeach()
endfunction()

# Gives the fatbins that `user` names itself, or through targets that are no fatbins.
function(_fatbin_embed_direct_libraries request pass user out_libraries)
  _fatbin_get(${request} CONSUMER)
  _fatbin_walk(${pass} ${pass} ${user} DIRECT findings)
  _fatbin_names_among("${findings}" "fatbin\\|1" names)
  foreach(name IN LISTS names)
    _fatbin_joins_device_link(${name} is_library)
    _fatbin_get(embedded/${CONSUMER}/${name} IS_EMBEDDED)
    if(is_library AND NOT IS_EMBEDDED)
      _fatbin_embed_one(${request} ${name} "")
    endif()
  endforeach()
  set(${out_libraries} "${names}" PARENT_SCOPE)

  _fatbin_names_among("${findings}" "fatbin\\|[^|][^|]+" conditional)
  foreach(name IN LISTS conditional)
    _fatbin_defer("${CMAKE_SOURCE_DIR}" _fatbin_check_conditional_libraries "${request}|${name}")
  endforeach()
endfunction()

# Whether such a link exists is known only when the rules are fixed.
function(_fatbin_check_conditional_libraries items)
  _fatbin_catch_up(_fatbin_embed_used_libraries)
  foreach(item IN LISTS items)
    string(REPLACE "|" ";" item "${item}")
    list(POP_FRONT item request name)
    _fatbin_get(${request} CALL CONSUMER)
    _fatbin_get(embedded/${CONSUMER}/${name} IS_EMBEDDED)
    _fatbin_is_device_library(${name} is_library)
    _fatbin_count(conditional/${CONSUMER}/${name} mentions)
    if(is_library AND NOT IS_EMBEDDED AND mentions EQUAL 1)
      _fatbin_fail(
        "${CALL}"
        "the device library '${name}' cannot be embedded, since it is linked through a generator"
        "expression. Name it in this call."
      )
    endif()
  endforeach()
endfunction()

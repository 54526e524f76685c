include_guard(GLOBAL)

#[=[
embed_fatbin(<target> <fatbin>... [FORMAT OBJECT|SOURCE|LLVM_IR] [LARGE] [RELOCATABLE]
             [SOLID [COMPRESS speed|balance|size]])

Links each <fatbin>, an add_fatbin target or a file, into <target>, whose sources can then include
<name>.fatbin.h. docs/cmake.md describes the keywords.
#]=]
function(embed_fatbin target)
  set(call "embed_fatbin(${target})")
  set(switches LARGE SOLID RELOCATABLE)
  set(values FORMAT COMPRESS)
  cmake_parse_arguments(PARSE_ARGV 1 arg "${switches}" "${values}" "")
  set(arg_FATBINS "${arg_UNPARSED_ARGUMENTS}")
  set(arg_UNPARSED_ARGUMENTS "")
  _fatbin_check_keywords("${call}" arg "${switches}" "${values}" "" FATBINS)
  _fatbin_check_choice("${call}" FORMAT "${arg_FORMAT}" OBJECT SOURCE LLVM_IR)
  _fatbin_check_choice("${call}" COMPRESS "${arg_COMPRESS}" speed balance size)
  _fatbin_count(embed number)
  set(request embed/${number})
  _fatbin_record_keywords(${request} "${call}" arg "${switches}" "${values}")
  if(NOT arg_SOLID)
    _fatbin_refuse(
      ${request}
      "it sets the effort of SOLID. Give it to add_fatbin instead."
      COMPRESS
    )
  endif()
  if(NOT arg_FATBINS)
    _fatbin_fail("${call}" "name at least one add_fatbin target or file to embed.")
  endif()
  if(NOT TARGET "${target}")
    _fatbin_fail("${call}" "there is no such target. Call add_executable or add_library first.")
  endif()
  _fatbin_get_target(${target} ALIASED_TARGET)
  if(ALIASED_TARGET)
    set(target ${ALIASED_TARGET})
  endif()
  _fatbin_settle_request(${request} ${target})

  foreach(fatbin IN LISTS arg_FATBINS)
    _fatbin_embed_one(${request} "${fatbin}")
    _fatbin_is_device_library("${fatbin}" is_library)
    if(is_library)
      _fatbin_get_target(${fatbin} NAME)
      _fatbin_defer("${CMAKE_CURRENT_BINARY_DIR}" _fatbin_embed_used_libraries "${request}|${NAME}")
    endif()
  endforeach()
endfunction()

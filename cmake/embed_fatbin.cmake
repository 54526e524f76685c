include_guard(GLOBAL)

include("${CMAKE_CURRENT_LIST_DIR}/detail/arguments.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/embedding.cmake")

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
  set(lists "")
  cmake_parse_arguments(PARSE_ARGV 1 arg "${switches}" "${values}" "")
  set(arg_FATBINS ${arg_UNPARSED_ARGUMENTS})
  set(arg_UNPARSED_ARGUMENTS "")
  _fatbin_check_keywords(FATBINS)
  _fatbin_check_choice(FORMAT OBJECT SOURCE LLVM_IR)
  _fatbin_check_choice(COMPRESS speed balance size)
  if(NOT arg_SOLID)
    _fatbin_refuse("it sets the effort of SOLID. Give it to add_fatbin instead." COMPRESS)
  endif()
  if(NOT arg_FATBINS)
    _fatbin_fail("name at least one add_fatbin target or file to embed.")
  endif()
  if(NOT TARGET "${target}")
    _fatbin_fail("there is no such target. Call add_executable or add_library first.")
  endif()
  get_property(aliased TARGET ${target} PROPERTY ALIASED_TARGET)
  if(aliased)
    set(target ${aliased})
  endif()
  _fatbin_choose_format(format)

  # A device library needs those that it uses in the same device link.
  set(fatbins "")
  foreach(fatbin IN LISTS arg_FATBINS)
    list(APPEND fatbins "${fatbin}")
    _fatbin_is_device_library("${fatbin}" is_library)
    if(is_library)
      _fatbin_link_closure(${fatbin} used unknown)
      list(POP_FRONT used)
      foreach(library IN LISTS used)
        _fatbin_is_device_library(${library} is_library)
        if(is_library)
          list(APPEND fatbins ${library})
        endif()
      endforeach()
    endif()
  endforeach()

  foreach(fatbin IN LISTS fatbins)
    _fatbin_embed_one("${fatbin}")
  endforeach()
endfunction()

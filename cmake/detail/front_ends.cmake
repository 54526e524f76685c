include_guard(GLOBAL)

# A front end is one file, front_end_<id>.cmake, which registers itself and defines:
#
#   _fatbin_prepare_<id>()
#     Runs once per fatbin that uses it. Finds its tools, and refuses keywords that it cannot
#     honour. What it sets in the caller's scope is seen by the next function.
#   _fatbin_compile_<id>(<source> <stem> <arch> <out_image>)
#     Adds the rules for one architecture. Gives a .ptx, .ltoir or .cubin file in `work`, whose
#     name starts with <stem>.
#
# Both see `name`, `work`, `relocatable`, the `arg_*` keywords and the `toolkit_*` variables.
function(_fatbin_register_front_end id)
  foreach(key IN LISTS ARGN)
    set_property(GLOBAL PROPERTY _FATBIN_FRONT_END_${key} ${id})
    set_property(GLOBAL APPEND PROPERTY _FATBIN_FRONT_END_KEYS ${key})
  endforeach()
endfunction()

# The key of a source is its extension, or for .cu the COMPILER. Gives nothing for a file that needs
# no front end.
function(_fatbin_front_end_for source out_id)
  cmake_path(GET source EXTENSION LAST_ONLY key)
  if(key STREQUAL ".cu")
    set(key "${arg_COMPILER}")
  endif()
  get_property(id GLOBAL PROPERTY _FATBIN_FRONT_END_${key})
  if(NOT id AND NOT key MATCHES "^\\.(cubin|ltoir|fatbin)$")
    get_property(keys GLOBAL PROPERTY _FATBIN_FRONT_END_KEYS)
    list(FILTER keys INCLUDE REGEX "^\\.")
    string(
      JOIN ", "
      extensions
      .cu
      ${keys}
      .cubin
      .ltoir
      .fatbin
    )
    _fatbin_fail("'${source}' is not a kind of source. SOURCES takes ${extensions}.")
  endif()
  set(${out_id} "${id}" PARENT_SCOPE)
endfunction()

block()
  file(GLOB front_ends "${CMAKE_CURRENT_LIST_DIR}/front_end_*.cmake")
  foreach(front_end IN LISTS front_ends)
    include("${front_end}")
  endforeach()
endblock()

include_guard(GLOBAL)

# _fatbin_find_codec(zstd|lz4 [REQUIRED]) defines Fatbin::zstd or Fatbin::lz4 for the target
# platform. Distributions do not agree on CMake packages for these two, so the files are looked up.
function(_fatbin_find_codec codec)
  string(TOUPPER "FATBIN_${codec}" prefix)
  find_path(${prefix}_INCLUDE_DIR "${codec}.h" DOC "The folder with ${codec}.h")
  _fatbin_variables(chosen ${prefix}_LIBRARY)
  find_library(${prefix}_LIBRARY NAMES ${codec} lib${codec} DOC "The ${codec} library")
  if(NOT chosen)
    # This tells what was found from what the user has chosen.
    set(_${prefix}_LIBRARY_FOUND "${${prefix}_LIBRARY}" CACHE INTERNAL "")
  endif()
  mark_as_advanced(${prefix}_INCLUDE_DIR ${prefix}_LIBRARY)
  if(NOT ${prefix}_INCLUDE_DIR OR NOT ${prefix}_LIBRARY)
    if("REQUIRED" IN_LIST ARGN)
      message(
        FATAL_ERROR
        "Fatbin needs ${codec}. Install it (Debian and Ubuntu: lib${codec}-dev), "
        "or set ${prefix}_INCLUDE_DIR and ${prefix}_LIBRARY."
      )
    endif()
  elseif(NOT TARGET Fatbin::${codec})
    add_library(Fatbin::${codec} UNKNOWN IMPORTED GLOBAL)
    set_target_properties(
      Fatbin::${codec}
      PROPERTIES
        IMPORTED_LOCATION "${${prefix}_LIBRARY}"
        INTERFACE_INCLUDE_DIRECTORIES "${${prefix}_INCLUDE_DIR}"
    )
  endif()
endfunction()

# Sets FATBIN_<KEY>_INCLUDE_DIR and FATBIN_<KEY>_LIBRARY for the target platform. Distributions do
# not agree on CMake packages for these libraries, so the files are looked up. Further arguments are
# the names of the library.
function(_fatbin_look_for_library key header)
  set(prefix FATBIN_${key})
  # A package may bring the library along, or be installed beside it.
  _fatbin_get_global(_FATBIN_LIBRARY_FOLDERS)
  set(last PATHS ${_FATBIN_LIBRARY_FOLDERS})
  if(CMAKE_CROSSCOMPILING)
    set(last "")
  endif()
  find_path(${prefix}_INCLUDE_DIR "${header}" ${last} DOC "The folder with ${header}")
  _fatbin_variables(chosen ${prefix}_LIBRARY)
  find_library(${prefix}_LIBRARY NAMES ${ARGN} ${last} DOC "The library of ${header}")
  if(NOT chosen)
    # This tells what was found from what the user has chosen.
    set(_${prefix}_LIBRARY_FOUND "${${prefix}_LIBRARY}" CACHE INTERNAL "")
  endif()
  mark_as_advanced(${prefix}_INCLUDE_DIR ${prefix}_LIBRARY)
endfunction()

# The decoder of solid packs needs it.
function(_fatbin_require_zstd)
  _fatbin_look_for_library(ZSTD zstd.h zstd libzstd)
  if(NOT FATBIN_ZSTD_INCLUDE_DIR OR NOT FATBIN_ZSTD_LIBRARY)
    message(
      FATAL_ERROR
      "Fatbin needs zstd for SOLID. Install it (Debian and Ubuntu: libzstd-dev), "
      "or set FATBIN_ZSTD_INCLUDE_DIR and FATBIN_ZSTD_LIBRARY."
    )
  endif()
endfunction()

# Each library is the system's, or else a pinned release. These functions define Fatbin::<name>, or
# append to the list `out_missing` what the user should install.
include("${CMAKE_CURRENT_LIST_DIR}/fetch.cmake")

if(NOT "${FATBIN_FETCH}" MATCHES "^(MISSING|ALL|NONE|)$")
  message(FATAL_ERROR "FATBIN_FETCH is '${FATBIN_FETCH}', but must be MISSING, ALL or NONE.")
endif()

# For a library of headers, whose `target` a parent project may already have.
function(_fatbin_use_headers name version target out_missing)
  add_library(Fatbin::${name} INTERFACE IMPORTED GLOBAL)
  if(NOT FATBIN_FETCH STREQUAL "ALL")
    if(NOT TARGET ${target})
      find_package(${name} ${version} CONFIG QUIET)
    endif()
    if(TARGET ${target})
      target_link_libraries(Fatbin::${name} INTERFACE ${target})
      return()
    endif()
  endif()
  _fatbin_fetch(${name} prefix advice)
  if(prefix)
    target_include_directories(Fatbin::${name} INTERFACE "${prefix}/include")
  else()
    set(${out_missing} ${${out_missing}} "${advice}" PARENT_SCOPE)
  endif()
endfunction()

function(_fatbin_is_installed key header library out_result)
  string(FIND "${FATBIN_${key}_LIBRARY}" "${Fatbin_BINARY_DIR}/fetched/" fetched_at)
  if(fetched_at EQUAL 0)
    unset(FATBIN_${key}_INCLUDE_DIR CACHE)
    unset(FATBIN_${key}_LIBRARY CACHE)
  endif()
  set(${out_result} FALSE PARENT_SCOPE)
  if(NOT FATBIN_FETCH STREQUAL "ALL")
    _fatbin_look_for_library(${key} ${header} ${library} lib${library})
    if(FATBIN_${key}_INCLUDE_DIR AND FATBIN_${key}_LIBRARY)
      set(${out_result} TRUE PARENT_SCOPE)
    endif()
  endif()
endfunction()

# This also sets FATBIN_<key>_INCLUDE_DIR and FATBIN_<key>_LIBRARY, where SOLID finds its zstd.
# Further arguments are options for the build of a fetched release.
function(
  _fatbin_use_library
  name
  key
  header
  library
  out_missing
)
  _fatbin_is_installed(${key} ${header} ${library} is_installed)
  if(NOT is_installed)
    _fatbin_fetch(${name} prefix advice ${ARGN})
    if(NOT prefix)
      set(${out_missing} ${${out_missing}} "${advice}" PARENT_SCOPE)
      return()
    endif()
    set(archive archive-NOTFOUND)
    set(only_there NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE REQUIRED)
    find_library(archive NAMES ${library} ${library}_static PATHS "${prefix}/lib" ${only_there})
    set(FATBIN_${key}_INCLUDE_DIR "${prefix}/include" CACHE PATH "The folder with ${header}" FORCE)
    set(FATBIN_${key}_LIBRARY "${archive}" CACHE FILEPATH "The library of ${header}" FORCE)
    mark_as_advanced(FATBIN_${key}_INCLUDE_DIR FATBIN_${key}_LIBRARY)
  endif()
  add_library(Fatbin::${name} UNKNOWN IMPORTED GLOBAL)
  set_property(TARGET Fatbin::${name} PROPERTY IMPORTED_LOCATION "${FATBIN_${key}_LIBRARY}")
  target_include_directories(Fatbin::${name} INTERFACE "${FATBIN_${key}_INCLUDE_DIR}")
endfunction()

set(missing "")
_fatbin_use_headers(fmt 8 fmt::fmt-header-only missing)
_fatbin_use_headers(nlohmann_json 3.10 nlohmann_json::nlohmann_json missing)
_fatbin_use_library(zstd ZSTD zstd.h zstd missing)
_fatbin_use_library(lz4 LZ4 lz4.h lz4 missing)
if(missing)
  list(JOIN missing "\n  " missing)
  message(
    FATAL_ERROR
    "Fatbin needs these libraries. Install them, and configure again:\n  ${missing}"
  )
endif()
target_compile_definitions(Fatbin::fmt INTERFACE FMT_HEADER_ONLY=1)

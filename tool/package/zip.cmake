# Wheels need libzip, and Mbed TLS for their hashes. Everything else works without them.
set(missing "")
_fatbin_use_library(mbedtls MBEDTLS mbedtls/sha256.h mbedcrypto missing)
_fatbin_is_installed(ZIP zip.h zip has_libzip)
if(NOT has_libzip AND NOT missing)
  _fatbin_use_library(zlib ZLIB zlib.h z missing)
endif()
if(NOT missing)
  set(zlib "-DZLIB_INCLUDE_DIR=${FATBIN_ZLIB_INCLUDE_DIR}" "-DZLIB_LIBRARY=${FATBIN_ZLIB_LIBRARY}")
  _fatbin_use_library(libzip ZIP zip.h zip missing ${zlib})
endif()

if(missing)
  message(
    STATUS
    "Fatbin: the tool will refuse wheels, which need libzip and Mbed TLS. "
    "Install ${missing}."
  )
  target_sources(fatbin_internal PRIVATE package/no_zip.cpp)
  return()
endif()

target_sources(fatbin_internal PRIVATE package/zip.cpp package/zip_library.cpp)
_fatbin_link_statically_if_possible(MBEDTLS)
target_link_libraries(fatbin_internal PRIVATE Fatbin::mbedtls)
if(has_libzip)
  target_include_directories(fatbin_internal SYSTEM PRIVATE "${FATBIN_ZIP_INCLUDE_DIR}")
  target_compile_definitions(fatbin_internal PRIVATE FATBIN_ZIP_LIBRARY="${FATBIN_ZIP_LIBRARY}")
else()
  target_link_libraries(fatbin_internal PRIVATE Fatbin::libzip Fatbin::zlib)
endif()

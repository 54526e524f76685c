# Wheels need libzip and OpenSSL. A project that has Fatbin as a subproject builds without them too.
find_path(FATBIN_ZIP_INCLUDE_DIR zip.h)
find_library(FATBIN_ZIP_LIBRARY zip)
find_path(FATBIN_CRYPTO_INCLUDE_DIR openssl/sha.h)
# Loading it as a shared library would slow every other command down.
find_library(FATBIN_CRYPTO_LIBRARY NAMES libcrypto.a crypto libcrypto)
mark_as_advanced(FATBIN_ZIP_INCLUDE_DIR FATBIN_ZIP_LIBRARY)
mark_as_advanced(FATBIN_CRYPTO_INCLUDE_DIR FATBIN_CRYPTO_LIBRARY)

if(
  FATBIN_ZIP_INCLUDE_DIR
  AND FATBIN_ZIP_LIBRARY
  AND FATBIN_CRYPTO_INCLUDE_DIR
  AND FATBIN_CRYPTO_LIBRARY
)
  target_sources(fatbin_internal PRIVATE package/zip.cpp package/zip_library.cpp)
  target_include_directories(
    fatbin_internal
    SYSTEM
    PRIVATE "${FATBIN_ZIP_INCLUDE_DIR}" "${FATBIN_CRYPTO_INCLUDE_DIR}"
  )
  target_compile_definitions(fatbin_internal PRIVATE FATBIN_ZIP_LIBRARY="${FATBIN_ZIP_LIBRARY}")
  target_link_libraries(fatbin_internal PRIVATE "${FATBIN_CRYPTO_LIBRARY}")
else()
  message(STATUS "Fatbin: libzip or OpenSSL is missing, so the tool will refuse wheels")
  target_sources(fatbin_internal PRIVATE package/no_zip.cpp)
endif()

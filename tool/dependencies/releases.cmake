# The releases that are fetched. Each has the name of its Debian package, a file that marks its
# sources, its address and its SHA-256. One that must be compiled also has the folder of its CMake
# project, and the options for that.
function(_fatbin_release name)
  set(own_project "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compile")
  set(
    fmt
    libfmt-dev
    include/fmt/format.h
    fmtlib/fmt/archive/refs/tags/11.2.0.tar.gz
    bc23066d87ab3168f27cef3e97d545fa63314f5c79df5ea444d41d56f962c6af
  )
  set(
    nlohmann_json
    nlohmann-json3-dev
    include/nlohmann/json.hpp
    nlohmann/json/archive/refs/tags/v3.11.3.tar.gz
    0d8ef5af7f9794e3263480193c491549b2ba6cc74bb018906202ada498a79406
  )
  set(
    zstd
    libzstd-dev
    lib/zstd.h
    facebook/zstd/releases/download/v1.5.7/zstd-1.5.7.tar.gz
    eb33e51f49a15e023950cd7825ca74a4a2b43db8354825ac24fc1b7ee09e6fa3
    build/cmake
  )
  foreach(
    part
    IN
    ITEMS BUILD_PROGRAMS BUILD_SHARED BUILD_DICTBUILDER LEGACY_SUPPORT MULTITHREAD_SUPPORT
  )
    list(APPEND zstd -DZSTD_${part}=OFF)
  endforeach()
  set(
    lz4
    liblz4-dev
    lib/lz4.h
    lz4/lz4/releases/download/v1.10.0/lz4-1.10.0.tar.gz
    537512904744b35e232912055ccf8ec66d768639ff3abe5788d90d792ec5f48b
    "${own_project}"
  )
  set(
    zlib
    zlib1g-dev
    zlib.h
    madler/zlib/releases/download/v1.3.1/zlib-1.3.1.tar.gz
    9a93b2b7dfdac77ceba5a558a580e74667dd6fede4585b91eefb60f03b72df23
    "${own_project}"
  )
  set(
    libzip
    libzip-dev
    lib/zip.h
    nih-at/libzip/releases/download/v1.11.3/libzip-1.11.3.tar.xz
    9509d878ba788271c8b5abca9cfde1720f075335686237b7e9a9e7210fe67c1b
    .
  )
  foreach(
    part
    IN
    ITEMS TOOLS REGRESS OSSFUZZ EXAMPLES DOC SHARED_LIBS
  )
    list(APPEND libzip -DBUILD_${part}=OFF)
  endforeach()
  foreach(
    part
    IN
    ITEMS COMMONCRYPTO GNUTLS MBEDTLS OPENSSL WINDOWS_CRYPTO BZIP2 LZMA ZSTD
  )
    list(APPEND libzip -DENABLE_${part}=OFF)
  endforeach()
  set(
    mbedtls
    libmbedtls-dev
    library/sha256.c
    Mbed-TLS/mbedtls/releases/download/mbedtls-3.6.6/mbedtls-3.6.6.tar.bz2
    8fb65fae8dcae5840f793c0a334860a411f884cc537ea290ce1c52bb64ca007a
    "${own_project}"
  )

  list(
    POP_FRONT ${name}
    package
    mark
    path
    sha256
    project
  )
  set(url "https://github.com/${path}")
  set(options ${${name}})
  return(
    PROPAGATE package mark url sha256 project options
  )
endfunction()

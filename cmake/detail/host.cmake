include_guard(GLOBAL)

# Device code must lay its data out as the target's host code does. nvcc learns how from its host
# compiler, so that must be one for the target.

function(_fatbin_nvcc_accepts toolkit options out_result)
  _fatbin_get(${toolkit} NVCC ROOT VERSION)
  string(MD5 key "${ROOT};${VERSION};${options}")
  if(NOT DEFINED CACHE{_FATBIN_ACCEPTS_${key}})
    set(source "${CMAKE_BINARY_DIR}/CMakeFiles/fatbin-empty.cu")
    file(WRITE "${source}" "")
    execute_process(
      COMMAND "${NVCC}" -E ${options} fatbin-empty.cu
      WORKING_DIRECTORY "${CMAKE_BINARY_DIR}/CMakeFiles"
      RESULT_VARIABLE status
      OUTPUT_QUIET
      ERROR_QUIET
    )
    string(COMPARE EQUAL "${status}" 0 accepted)
    set(_FATBIN_ACCEPTS_${key} ${accepted} CACHE INTERNAL "")
  endif()
  set(${out_result} "$CACHE{_FATBIN_ACCEPTS_${key}}" PARENT_SCOPE)
endfunction()

# Gives the options with which nvcc takes `compiler`, or nothing if it does not.
function(_fatbin_try_host_compiler toolkit compiler out_options)
  set(options "-ccbin=${compiler}")
  if(CMAKE_SYSROOT)
    list(APPEND options "-Xcompiler=--sysroot=\"${CMAKE_SYSROOT}\"")
  endif()
  _fatbin_nvcc_accepts(${toolkit} "${options}" accepted)
  _fatbin_get(${toolkit} ROOT)
  if(NOT accepted AND CMAKE_CROSSCOMPILING)
    # nvcc looks for headers below targets/<processor>. They are the same for every processor.
    file(GLOB installed RELATIVE "${ROOT}/targets" "${ROOT}/targets/*-linux")
    if(installed MATCHES "^[^;]+")
      list(APPEND options -target-dir=${CMAKE_MATCH_0})
      _fatbin_nvcc_accepts(${toolkit} "${options}" accepted)
    endif()
  endif()
  if(NOT accepted)
    set(options "")
  endif()
  set(${out_options} "${options}" PARENT_SCOPE)
endfunction()

function(_fatbin_is_default_compiler compiler out_result)
  file(REAL_PATH "${compiler}" compiler)
  set(result FALSE)
  foreach(usual IN ITEMS gcc g++)
    set(found found-NOTFOUND)
    find_program(found ${usual} PATHS ENV PATH NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
    file(REAL_PATH "${found}" found)
    if(found STREQUAL compiler)
      set(result TRUE)
    endif()
  endforeach()
  set(${out_result} ${result} PARENT_SCOPE)
endfunction()

# Where the user names none, the project's own compiler serves in a cross build, and where nvcc
# refuses its default.
function(_fatbin_choose_host_compiler toolkit folder named out_options)
  _fatbin_get(${folder} LANGUAGE_ID ALL_FLAGS)
  _fatbin_variables(flags ENV{NVCC_PREPEND_FLAGS} ENV{NVCC_APPEND_FLAGS})
  _fatbin_host_language(language)
  _fatbin_variables(compiler CMAKE_${language}_COMPILER)
  set(options "")
  if(named)
    if(CMAKE_CROSSCOMPILING)
      _fatbin_try_host_compiler(${toolkit} "${named}" options)
    endif()
    if(NOT options)
      set(options "-ccbin=${named}")
    endif()
  elseif(
    LANGUAGE_ID STREQUAL "NVIDIA"
    OR DEFINED ENV{NVCC_CCBIN}
    OR "${ALL_FLAGS}${flags}" MATCHES "-ccbin|-bindir"
  )
    # The choice is made already.
  elseif(NOT language OR CMAKE_${language}_COMPILER_TARGET OR CMAKE_HOST_WIN32)
    # nvcc asks a compiler for its platform without passing --target.
  elseif(CMAKE_CROSSCOMPILING)
    _fatbin_try_host_compiler(${toolkit} "${compiler}" options)
  else()
    _fatbin_is_default_compiler("${compiler}" is_default)
    if(NOT is_default)
      _fatbin_nvcc_accepts(${toolkit} "" default_serves)
      if(NOT default_serves)
        _fatbin_try_host_compiler(${toolkit} "${compiler}" options)
      endif()
    endif()
  endif()
  set(${out_options} "${options}" PARENT_SCOPE)
endfunction()

# The plain types that are unsigned on the target, for compilers that would assume this machine's.
function(_fatbin_unsigned_types folder_options out_types)
  _fatbin_host_language(language)
  _fatbin_variables(flags CMAKE_${language}_FLAGS)
  _fatbin_whole_items("${folder_options}" folder_options)
  list(FILTER folder_options INCLUDE REGEX "^-f")
  list(APPEND flags ${folder_options})
  set(types "")
  if(CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_NAME MATCHES "^(Linux|Android|QNX)$")
    if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)")
      set(types char wchar_t)
    elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(ppc64|riscv64)")
      set(types char)
    endif()
  endif()
  if(flags MATCHES ".*-f(un)?signed-char")
    list(REMOVE_ITEM types char)
    if(CMAKE_MATCH_1)
      list(APPEND types char)
    endif()
  endif()
  set(${out_types} "${types}" PARENT_SCOPE)
endfunction()

# Defines HOST_OPTIONS and UNSIGNED_TYPES.
function(_fatbin_settle_host name)
  _fatbin_get(${name} CALL TOOLKIT FOLDER HOST_COMPILER FRONT_ENDS HAS_PREPROCESSOR)
  set(options "")
  if("nvcc" IN_LIST FRONT_ENDS)
    string(MD5 choice "${TOOLKIT};${FOLDER};${HOST_COMPILER}")
    _fatbin_count(${choice} uses)
    if(uses EQUAL 1)
      _fatbin_choose_host_compiler(${TOOLKIT} ${FOLDER} "${HOST_COMPILER}" chosen)
      _fatbin_define(${choice} OPTIONS "${chosen}")
    endif()
    _fatbin_get(${choice} OPTIONS)
    set(options "${OPTIONS}")
  elseif(HOST_COMPILER)
    set(options "-ccbin=${HOST_COMPILER}")
  endif()
  _fatbin_get(${name} FOLDER_OPTIONS)
  _fatbin_unsigned_types("${FOLDER_OPTIONS}" types)
  _fatbin_define(${name} HOST_OPTIONS "${options}" UNSIGNED_TYPES "${types}")

  if(HAS_PREPROCESSOR AND ((WIN32 AND NOT CMAKE_HOST_WIN32) OR CMAKE_SIZEOF_VOID_P EQUAL 4))
    _fatbin_count(other_sizes uses)
    if(uses EQUAL 1)
      _fatbin_warn(
        "${CALL}"
        "CUDA's compilers cannot take on the sizes of this target's long, wchar_t and pointers."
        "Use types of a fixed width in the data that kernels share with the host."
      )
    endif()
  endif()
endfunction()

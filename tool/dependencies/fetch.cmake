# Fetches a pinned release and compiles it, both while configuring. So it is then used like any
# installed library, and its options, targets and install rules stay out of the user's project.
# FetchContent itself cannot go on after a failed download, but its variables are honoured.
include("${CMAKE_CURRENT_LIST_DIR}/releases.cmake")

# Gives the folder of the sources, or else why there is none.
function(_fatbin_fetch_sources name folder out_source out_failure)
  _fatbin_release(${name})
  string(TOUPPER "FETCHCONTENT_SOURCE_DIR_${name}" local)
  cmake_path(GET url FILENAME file_name)
  if(FATBIN_FETCH_FROM MATCHES "://")
    set(url "${FATBIN_FETCH_FROM}/${file_name}")
  endif()
  string(SUBSTRING "${sha256}" 0 12 release)
  set(source "${folder}/${release}")
  set(archive "${folder}/${file_name}")
  set(failure "")

  if(NOT "${${local}}" STREQUAL "")
    set(source "${${local}}")
    if(NOT IS_ABSOLUTE "${source}" OR NOT EXISTS "${source}/${mark}")
      message(
        FATAL_ERROR
        "${local} is '${source}', but must be the absolute path of a folder with ${mark}."
      )
    endif()
  elseif(EXISTS "${source}")
    # It was unpacked before.
  elseif(FATBIN_FETCH_FROM AND NOT FATBIN_FETCH_FROM MATCHES "://")
    set(url "${FATBIN_FETCH_FROM}/${file_name}")
    file(MAKE_DIRECTORY "${folder}")
    file(COPY_FILE "${url}" "${archive}" RESULT status)
    if(NOT status STREQUAL "0")
      set(failure "${url} cannot be read (${status})")
    endif()
  elseif(FETCHCONTENT_FULLY_DISCONNECTED)
    set(failure "FETCHCONTENT_FULLY_DISCONNECTED forbids to fetch it")
  else()
    message(STATUS "Fatbin: fetching ${url}")
    file(DOWNLOAD "${url}" "${archive}" STATUS status INACTIVITY_TIMEOUT 30 TLS_VERIFY ON)
    if(NOT status MATCHES "^0;")
      list(GET status 1 cause)
      set(failure "${url} cannot be fetched (${cause})")
    endif()
  endif()

  if(NOT failure AND NOT EXISTS "${source}")
    file(SHA256 "${archive}" actual)
    if(NOT actual STREQUAL sha256)
      file(REMOVE "${archive}")
      message(FATAL_ERROR "${url} has the SHA-256 ${actual}, but Fatbin expects ${sha256}.")
    endif()
    file(REMOVE_RECURSE "${folder}/unpacked")
    file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${folder}/unpacked")
    # The name of this folder is the archive's choice.
    string(REGEX REPLACE "([][*?])" "[\\1]" pattern "${folder}")
    file(GLOB top "${pattern}/unpacked/*")
    file(RENAME "${top}" "${source}")
  endif()
  file(REMOVE "${archive}")
  set(${out_source} "${source}" PARENT_SCOPE)
  set(${out_failure} "${failure}" PARENT_SCOPE)
endfunction()

# Installs a static, optimised build in <folder>/installed. Further arguments are options for it.
function(_fatbin_compile_release name source folder)
  _fatbin_release(${name})
  cmake_path(ABSOLUTE_PATH project BASE_DIRECTORY "${source}")
  foreach(
    variable
    IN
    ITEMS MAKE_PROGRAM TOOLCHAIN_FILE SYSROOT C_COMPILER C_COMPILER_LAUNCHER CXX_COMPILER
  )
    if(CMAKE_${variable})
      string(REPLACE ";" "\\;" value "${CMAKE_${variable}}")
      list(APPEND options "-DCMAKE_${variable}=${value}")
    endif()
  endforeach()
  list(APPEND options ${ARGN} -DNAME=${name} "-DSOURCE=${source}" -DCMAKE_BUILD_TYPE=Release)
  list(APPEND options -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DCMAKE_INSTALL_LIBDIR=lib)
  string(MD5 key "${options}")
  if(EXISTS "${folder}/installed/${key}")
    return()
  endif()

  message(STATUS "Fatbin: compiling ${name}")
  set(build "${folder}/build")
  file(REMOVE_RECURSE "${build}" "${folder}/installed")
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  set(
    configure
    -S
    "${project}"
    -B
    "${build}"
    -G
    "${CMAKE_GENERATOR}"
    "${options}"
  )
  set(
    compile
    --build
    "${build}"
    --config
    Release
    --parallel
    ${cores}
  )
  set(
    install
    --install
    "${build}"
    --config
    Release
    --prefix
    "${folder}/installed"
  )
  foreach(step IN ITEMS configure compile install)
    execute_process(
      COMMAND "${CMAKE_COMMAND}" -E env --unset=DESTDIR "${CMAKE_COMMAND}" ${${step}}
      OUTPUT_VARIABLE log
      ERROR_VARIABLE log
      RESULT_VARIABLE status
    )
    if(NOT status EQUAL 0)
      message(
        FATAL_ERROR
        "Fatbin failed to ${step} ${name} from ${source}. Install it instead "
        "(Debian and Ubuntu: ${package}).\n${log}"
      )
    endif()
  endforeach()
  file(REMOVE_RECURSE "${build}")
  file(TOUCH "${folder}/installed/${key}")
endfunction()

# Gives the folder that has include/ and perhaps lib/, or else what to install and why. Further
# arguments are options for its build.
function(_fatbin_fetch name out_prefix out_advice)
  _fatbin_release(${name})
  set(folder "${Fatbin_BINARY_DIR}/fetched/${name}")
  if(FATBIN_FETCH STREQUAL "NONE")
    set(failure "FATBIN_FETCH is NONE")
  elseif(CMAKE_CROSSCOMPILING AND project)
    set(failure "nothing is fetched for a cross build")
  else()
    _fatbin_fetch_sources(${name} "${folder}" source failure)
  endif()
  if(failure)
    set(${out_prefix} "" PARENT_SCOPE)
    set(${out_advice} "${name} (Debian and Ubuntu: ${package}), since ${failure}" PARENT_SCOPE)
    return()
  endif()

  set_property(GLOBAL APPEND PROPERTY _FATBIN_FETCHED ${name})
  set_property(GLOBAL PROPERTY _FATBIN_FETCHED_${name} "${source}")
  set(${out_prefix} "${source}" PARENT_SCOPE)
  if(project)
    _fatbin_compile_release(${name} "${source}" "${folder}" ${ARGN})
    set(${out_prefix} "${folder}/installed" PARENT_SCOPE)
  endif()
endfunction()

# The CMake functions run the tool while configuring, so a subproject must have one by then. It is
# that of FATBIN_EXECUTABLE, or an installed one of this release, or else one that is built here.

# The sources of a library of headers that the parent project has, or that was fetched for the C API.
function(_fatbin_pass_on_headers out_options name header target)
  set(folders "")
  foreach(one IN ITEMS Fatbin::${name} ${target})
    if(TARGET ${one})
      _fatbin_get_target(${one} INTERFACE_INCLUDE_DIRECTORIES)
      string(
        REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>"
        "\\1"
        own
        "${INTERFACE_INCLUDE_DIRECTORIES}"
      )
      list(APPEND folders ${own})
    endif()
  endforeach()
  string(TOUPPER FETCHCONTENT_SOURCE_DIR_${name} variable)
  foreach(folder IN LISTS folders)
    if(EXISTS "${folder}/../include/${header}")
      set(${out_options} "${${out_options}};-D${variable}=${folder}/.." PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

function(_fatbin_build_tool out_tool)
  get_cmake_property(variables VARIABLES)
  set(
    of_cmake
    "MAKE_PROGRAM|TOOLCHAIN_FILE|CXX_FLAGS_RELEASE|(C|CXX)_COMPILER(_LAUNCHER)?|(PREFIX|IGNORE.*)_PATH|FIND_ROOT.*"
  )
  set(of_fatbin "FETCH.*|(ZSTD|LZ4|ZIP|ZLIB|MBEDTLS)_(INCLUDE_DIR|LIBRARY)")
  set(of_fetching "FULLY_DISCONNECTED|SOURCE_DIR_.*")
  list(
    FILTER variables
    INCLUDE
    REGEX "^(CMAKE_(${of_cmake})|FATBIN_(${of_fatbin})|FETCHCONTENT_(${of_fetching}))$"
  )
  set(options "-DBUILD_TESTING=OFF;-DCMAKE_BUILD_TYPE=Release;-DCMAKE_CONFIGURATION_TYPES=Release")
  foreach(variable IN LISTS variables)
    string(REPLACE ";" "\\;" value "${${variable}}")
    list(APPEND options "-D${variable}=${value}")
  endforeach()
  _fatbin_pass_on_headers(options fmt fmt/format.h fmt::fmt-header-only)
  _fatbin_pass_on_headers(options nlohmann_json nlohmann/json.hpp nlohmann_json::nlohmann_json)

  set(folder "${PROJECT_BINARY_DIR}/host")
  set(tool "${folder}/bin/fatbin${CMAKE_EXECUTABLE_SUFFIX}")
  set(configure "-S;${PROJECT_SOURCE_DIR};-B;${folder};-G;${CMAKE_GENERATOR};${options}")
  list(APPEND configure "-DCMAKE_RUNTIME_OUTPUT_DIRECTORY_RELEASE=${folder}/bin")
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  set(build "--build;${folder};--config;Release;--target;fatbin_tool;--parallel;${cores}")
  set(steps build)
  if(NOT EXISTS "${tool}")
    message(
      STATUS
      "Fatbin: building its tool, once. An installed fatbin ${PROJECT_VERSION} would spare this."
    )
    set(steps configure build)
  endif()
  foreach(step IN LISTS steps)
    execute_process(
      COMMAND "${CMAKE_COMMAND}" ${${step}}
      OUTPUT_VARIABLE log
      ERROR_VARIABLE log
      RESULT_VARIABLE status
    )
    if(NOT status EQUAL 0)
      message(FATAL_ERROR "Fatbin failed to ${step} its tool:\n${log}")
    elseif(log MATCHES "Fatbin: ")
      string(REGEX MATCHALL "Fatbin: [^\n]*" lines "${log}")
      list(JOIN lines "\n-- " lines)
      message(STATUS "${lines}")
    endif()
  endforeach()
  string(REGEX REPLACE "([][*?])" "[\\1]" pattern "${PROJECT_SOURCE_DIR}")
  file(GLOB_RECURSE sources "${pattern}/tool/*" "${pattern}/templates/*" "${pattern}/runtime/*")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
  set(${out_tool} "${tool}" PARENT_SCOPE)
endfunction()

set(tool tool-NOTFOUND)
if(FATBIN_EXECUTABLE)
  _fatbin_tool(tool)
else()
  find_program(tool fatbin VALIDATOR _fatbin_check_release NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  if(NOT CMAKE_CROSSCOMPILING)
    add_subdirectory(tool EXCLUDE_FROM_ALL)
  endif()
  if(tool)
    message(STATUS "Fatbin: using the installed ${tool}")
  elseif(NOT CMAKE_CROSSCOMPILING)
    _fatbin_build_tool(tool)
  endif()
endif()
if(tool)
  set_property(GLOBAL PROPERTY _FATBIN_TOOL "${tool}")
  add_executable(Fatbin::fatbin IMPORTED GLOBAL)
  set_property(TARGET Fatbin::fatbin PROPERTY IMPORTED_LOCATION "${tool}")
endif()

cmake_minimum_required(VERSION 3.25...4.1)
project(
  Fatbin
  VERSION 0.3.0
  DESCRIPTION "Build, pack, embed and inspect CUDA fatbins"
  LANGUAGES CXX
)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
endif()

set_property(GLOBAL PROPERTY _FATBIN_VERSION "${PROJECT_VERSION}")
include(cmake/Fatbin.cmake)

if(NOT PROJECT_IS_TOP_LEVEL)
  include(packaging/subproject.cmake)
else()
  add_subdirectory(tool)
  include(packaging/install.cmake)
  option(BUILD_TESTING "Build the tests" ON)
  if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()

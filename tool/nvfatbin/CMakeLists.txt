include(GNUInstallDirs)

# A subproject builds them only for those who link them.
set(exclude "")
if(NOT PROJECT_IS_TOP_LEVEL)
  set(exclude EXCLUDE_FROM_ALL)
endif()

add_library(fatbin_nvfatbin SHARED ${exclude} nvfatbin.cpp)
add_library(fatbin_nvfatbin_static STATIC ${exclude} nvfatbin.cpp)

foreach(library IN ITEMS nvfatbin nvfatbin_static)
  add_library(Fatbin::${library} ALIAS fatbin_${library})
  fatbin_configure_target(fatbin_${library})
  target_link_libraries(fatbin_${library} PRIVATE $<BUILD_INTERFACE:fatbin_core>)
  # In a folder of its own, so that only users of the target get it in place of NVIDIA's.
  target_include_directories(
    fatbin_${library}
    PUBLIC
      "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
      "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/fatbin>"
  )
  set_target_properties(fatbin_${library} PROPERTIES EXPORT_NAME ${library})
endforeach()

set_target_properties(
  fatbin_nvfatbin
  PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0 DEFINE_SYMBOL FATBIN_BUILDING_NVFATBIN
)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  target_link_options(
    fatbin_nvfatbin
    PRIVATE "-Xlinker" "--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  )
endif()

# A project in plain C does not know what a C++ library needs.
set(needed ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
# Under -static-libstdc++, CMake gives that library as a path.
list(TRANSFORM needed REPLACE "^.*/lib([^/]+)\\.a$" "\\1")
list(FILTER needed INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+|m)$")
foreach(
  library
  IN
  ITEMS zstd lz4 ${needed} ${CMAKE_THREAD_LIBS_INIT} ${CMAKE_DL_LIBS}
)
  target_link_libraries(fatbin_nvfatbin_static INTERFACE $<INSTALL_INTERFACE:${library}>)
endforeach()

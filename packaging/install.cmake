include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_DATADIR}/cmake/Fatbin")

install(TARGETS fatbin_tool EXPORT FatbinTargets)
install(TARGETS fatbin_nvfatbin fatbin_nvfatbin_static EXPORT FatbinApiTargets)
install(FILES tool/nvfatbin/include/nvFatbin.h DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/fatbin")
install(PROGRAMS scripts/wrap-toolkit DESTINATION libexec/fatbin)
# Outside bin/, so that it shadows nothing until someone asks for it.
install(
  PROGRAMS "$<TARGET_FILE:fatbin_tool>"
  DESTINATION libexec/fatbin
  RENAME "fatbinary${CMAKE_EXECUTABLE_SUFFIX}"
)

configure_package_config_file(
  packaging/FatbinConfig.cmake.in
  FatbinConfig.cmake
  INSTALL_DESTINATION "${package_folder}"
  PATH_VARS CMAKE_INSTALL_LIBDIR
  NO_SET_AND_CHECK_MACRO
)
# The functions link nothing that was built for this machine, so a cross build can use them.
write_basic_package_version_file(
  FatbinConfigVersion.cmake
  COMPATIBILITY AnyNewerVersion
  ARCH_INDEPENDENT
)
foreach(targets IN ITEMS FatbinTargets FatbinApiTargets)
  install(EXPORT ${targets} NAMESPACE Fatbin:: DESTINATION "${package_folder}")
endforeach()
install(
  FILES "${PROJECT_BINARY_DIR}/FatbinConfig.cmake" "${PROJECT_BINARY_DIR}/FatbinConfigVersion.cmake"
  DESTINATION "${package_folder}"
)
install(DIRECTORY cmake runtime DESTINATION "${package_folder}")
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/fatbin")
include(packaging/fetched.cmake)
include(packaging/manual.cmake)

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_NAME fatbin)
set(CPACK_PACKAGE_CONTACT "The Fatbin authors")
set(CPACK_RESOURCE_FILE_LICENSE "${PROJECT_SOURCE_DIR}/LICENSE")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake (>= 3.25)")
if(NOT "libzip" IN_LIST fetched)
  string(APPEND CPACK_DEBIAN_PACKAGE_RECOMMENDS ", libzip5 | libzip4t64 | libzip4")
endif()
set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "/\\.deps/" "/build[^/]*/" "/dist/")
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)

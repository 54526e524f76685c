include("${CMAKE_CURRENT_LIST_DIR}/locate.cmake")
include("${_fatbin_package}/FatbinConfigVersion.cmake")

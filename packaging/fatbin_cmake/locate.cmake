# scikit-build-core lets CMake search this folder, which goes into site-packages. The package itself is
# in the prefix of the Python environment, so that `fatbin` is on the PATH and starts without Python.
set(_fatbin_package _fatbin_package-NOTFOUND)
find_path(
  _fatbin_package
  FatbinTargets.cmake
  PATHS "${CMAKE_CURRENT_LIST_DIR}/.." "${CMAKE_CURRENT_LIST_DIR}/../../../.."
  PATH_SUFFIXES share/cmake/Fatbin
  NO_DEFAULT_PATH
  NO_CMAKE_FIND_ROOT_PATH
  NO_CACHE
  REQUIRED
)

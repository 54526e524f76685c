include_guard(GLOBAL)

# Functions keep the policies of the place where they are defined, whatever their caller sets.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25...4.1)

include("${CMAKE_CURRENT_LIST_DIR}/add_fatbin.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/add_fatbin_gpu_test.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/add_fatbin_test.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/embed_fatbin.cmake")

cmake_policy(POP)

include_guard(GLOBAL)

# Functions keep the policies of the place where they are defined, whatever their caller sets.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25...4.1)

block(SCOPE_FOR VARIABLES)
  # The front ends register themselves as they are read, for which they need the records.
  include("${CMAKE_CURRENT_LIST_DIR}/detail/records.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/detail/front_ends.cmake")
  file(GLOB files "${CMAKE_CURRENT_LIST_DIR}/detail/*.cmake" "${CMAKE_CURRENT_LIST_DIR}/*_*.cmake")
  foreach(file IN LISTS files)
    include("${file}")
  endforeach()
endblock()

# add_fatbin may be called from a deferred call, where it is too late to add a folder.
if(CMAKE_CXX_COMPILER_LOADED OR CMAKE_C_COMPILER_LOADED OR CMAKE_CUDA_COMPILER_LOADED)
  _fatbin_prepare_editors()
endif()

cmake_policy(POP)

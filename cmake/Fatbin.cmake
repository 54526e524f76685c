include_guard(GLOBAL)

# Functions keep the policies of the place where they are defined, whatever their caller sets.
cmake_policy(PUSH)
cmake_policy(VERSION 3.25...4.1)

# A file of detail/ calls only into those before it.
block(SCOPE_FOR VARIABLES)
  foreach(
    name
    IN
    ITEMS basics programs codecs loader runtime collect planner
  )
    include("${CMAKE_CURRENT_LIST_DIR}/detail/${name}.cmake")
  endforeach()
  foreach(
    name
    IN
    ITEMS
      add_fatbin
      add_fatbin_gpu_test
      add_fatbin_test
      add_shrunk_library
      embed_fatbin
      fatbin_for_architectures
      fatbin_supported_architectures
      shrink_fatbins
  )
    include("${CMAKE_CURRENT_LIST_DIR}/${name}.cmake")
  endforeach()
endblock()

# add_fatbin may be called from a deferred call, where it is too late to add a folder.
if(CMAKE_CXX_COMPILER_LOADED OR CMAKE_C_COMPILER_LOADED OR CMAKE_CUDA_COMPILER_LOADED)
  _fatbin_prepare_editors()
endif()

cmake_policy(POP)

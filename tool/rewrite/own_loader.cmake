# The tool carries the loader of `shrink --solid`, so that its users need no compiler.
set_source_files_properties(rewrite/own_loader.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
_fatbin_loader_obstacle(obstacle)
if(obstacle)
  message(STATUS "Fatbin: the tool has no loader for --solid, since ${obstacle}.")
  return()
endif()

set(loaders "")
foreach(part IN ITEMS whole without_decoder decoder)
  _fatbin_add_loader(${part} "${CMAKE_CURRENT_BINARY_DIR}/fatbin_${part}.so")
  list(APPEND loaders "${CMAKE_CURRENT_BINARY_DIR}/fatbin_${part}.so")
endforeach()
target_sources(fatbin_internal PRIVATE ${loaders})
# With LTO, the assembler would look for the files only when the tool is linked.
set_source_files_properties(
  rewrite/own_loader.cpp
  PROPERTIES
    COMPILE_DEFINITIONS FATBIN_HAS_LOADER
    COMPILE_OPTIONS "-fno-lto;-Xassembler;-I${CMAKE_CURRENT_BINARY_DIR}"
    INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}"
    OBJECT_DEPENDS "${loaders}"
)

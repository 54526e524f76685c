cmake_minimum_required(VERSION 3.25)
project(solid_launches LANGUAGES CXX CUDA)

find_package(Fatbin CONFIG REQUIRED)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_BUILD_RPATH "$ORIGIN")
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
# Compressed, these small programs would have no room for the loader.
add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xfatbin=--compress=false>)
add_link_options($<DEVICE_LINK:-Xfatbin=--compress=false>)

# Each way to name a kernel gets a copy of this module, so that it is the first to name it.
add_library(calls OBJECT calls.cu)
set(copies "")
foreach(number RANGE 79)
  add_custom_command(
    OUTPUT calls${number}.o
    COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_OBJECTS:calls> calls${number}.o
    DEPENDS calls $<TARGET_OBJECTS:calls>
  )
  list(APPEND copies calls${number}.o)
endforeach()

add_library(parts STATIC first.cu second.cu)
add_library(unfit OBJECT unfit.cu)
set_property(TARGET unfit PROPERTY CUDA_ARCHITECTURES 80-real)
# CUDA 13 would give each module its own instance of a template.
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  target_compile_options(parts PRIVATE -static-global-template-stub=false)
endif()
add_library(ops MODULE ops.cu managed.cu ${copies})
target_link_libraries(ops PRIVATE parts unfit)
shrink_fatbins(ops SOLID)

add_library(launcher MODULE launcher.cu)
add_executable(host host.cpp)
target_link_libraries(host PRIVATE ${CMAKE_DL_LIBS} pthread)

foreach(name IN ITEMS separate managed nested lto)
  add_executable(${name} separate.cu separate_part.cu)
  set_property(TARGET ${name} PROPERTY CUDA_SEPARABLE_COMPILATION ON)
  shrink_fatbins(${name} SOLID)
endforeach()
target_compile_definitions(managed PRIVATE MANAGED)
target_compile_definitions(nested PRIVATE NESTED)
set_target_properties(lto PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON CUDA_ARCHITECTURES "80;90")

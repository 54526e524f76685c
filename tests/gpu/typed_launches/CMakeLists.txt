cmake_minimum_required(VERSION 3.24...3.25)
project(typed_launches LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)
find_package(Threads REQUIRED)
set(CMAKE_CXX_STANDARD 17)

# The mock driver reads PTX, and cannot decompress.
set(readable ARCHITECTURES 90 COMPRESS none)
set(quick SOURCES variant.cu COMPILER nvrtc)
set(
  variants
  VARIANT
  ELEMENT
  float
  "unsigned char"
  VARIANT
  TILE
  64
  128
)
list(APPEND variants EXCLUDE_VARIANT ELEMENT=float TILE=128)
add_fatbin(names SOURCES names.cu ${readable})
add_fatbin(packed SOURCES names.cu COMPILER nvrtc ARCHITECTURES 80 90)
add_fatbin(matrix ${quick} ${variants} ${readable})
add_fatbin(packed_matrix ${quick} ${variants} ${readable})
foreach(name IN ITEMS unfit unfit_packed)
  add_fatbin(${name} ${quick} COMPILE_DEFINITIONS ELEMENT=int TILE=1 ARCHITECTURES 80-real)
endforeach()

add_library(look_ups STATIC look_ups.cpp)
target_link_libraries(look_ups PUBLIC Threads::Threads)
embed_fatbin(look_ups names matrix unfit)
embed_fatbin(look_ups packed packed_matrix unfit_packed SOLID)
set(headers "$<TARGET_PROPERTY:look_ups,INCLUDE_DIRECTORIES>")

add_library(mock_driver SHARED EXCLUDE_FROM_ALL mock_driver.cpp)
set_target_properties(
  mock_driver
  PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY mock
)
target_link_libraries(mock_driver PRIVATE CUDA::toolkit)
add_fatbin(relocatable SOURCES names.cu RELOCATABLE ${readable})
add_executable(on_mock EXCLUDE_FROM_ALL on_mock.cpp)
target_include_directories(on_mock PRIVATE "${headers}")
target_link_libraries(on_mock PRIVATE look_ups mock_driver CUDA::toolkit)
embed_fatbin(on_mock relocatable)

add_fatbin(features SOURCES features.cu ARCHITECTURES 90-real)
add_fatbin(jit SOURCES names.cu ARCHITECTURES 80-virtual COMPRESS size)
add_fatbin(linked SOURCES names.cu second.cu ARCHITECTURES 90-real)
add_executable(on_gpu on_gpu.cpp)
target_include_directories(on_gpu PRIVATE "${headers}")
target_link_libraries(on_gpu PRIVATE look_ups CUDA::cudart_static CUDA::cuda_driver)
embed_fatbin(on_gpu features jit linked)

add_library(for_pytorch MODULE for_pytorch.cpp)
embed_fatbin(for_pytorch features)

# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(tile_ir LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit 12.8 REQUIRED)

add_fatbin(
  kernels
  SOURCES vector_add.tilebc
  ARCHITECTURES 80 90 100 TILEIRAS_OPTIONS -O3
)

add_executable(tile_ir main.cpp)
target_link_libraries(tile_ir PRIVATE CUDA::cudart_static)
embed_fatbin(tile_ir kernels)

enable_testing()
add_fatbin_test(kernels)
add_fatbin_gpu_test(NAME tile_ir COMMAND tile_ir)

# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(solid LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit 12.8 REQUIRED)

add_fatbin(
  kernels
  SOURCES answer.cu
  ARCHITECTURES 80-real 86-real 89-real 90-real 100-real 120
)

add_executable(solid main.cpp)
target_link_libraries(solid PRIVATE CUDA::cudart_static)
embed_fatbin(solid kernels SOLID)

enable_testing()
add_fatbin_test(kernels)
add_fatbin_gpu_test(NAME solid COMMAND solid)

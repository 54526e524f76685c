# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(matrix LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_fatbin(
  sums
  SOURCES sum.cu
  ARCHITECTURES 80-real 90
  KERNELS "sum<T, BLOCK>"
  VARIANT T float double
  VARIANT BLOCK 64 128 256
  EXCLUDE_VARIANT T=double BLOCK=256
)

add_executable(matrix main.cpp)
target_compile_features(matrix PRIVATE cxx_std_17)
target_link_libraries(matrix PRIVATE CUDA::cudart_static)
embed_fatbin(matrix sums SOLID)

enable_testing()
add_fatbin_test(sums GPUS 80 90)
add_fatbin_gpu_test(NAME matrix COMMAND matrix)

# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(clang LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit 12.8 REQUIRED)

add_fatbin(kernels SOURCES answer.cu COMPILER clang ARCHITECTURES 80-real 90)

add_executable(with_clang main.cpp)
target_link_libraries(with_clang PRIVATE CUDA::cudart_static)
embed_fatbin(with_clang kernels)

enable_testing()
add_fatbin_test(kernels)
add_fatbin_gpu_test(NAME with_clang COMMAND with_clang)

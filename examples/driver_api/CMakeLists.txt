# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(driver_api LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

add_fatbin(kernels SOURCES saxpy.cu ARCHITECTURES 80-real 90)

add_executable(driver_api main.cpp)
target_link_libraries(driver_api PRIVATE CUDA::cuda_driver)
embed_fatbin(driver_api kernels)

enable_testing()
add_fatbin_test(kernels)
add_fatbin_gpu_test(NAME driver_api COMMAND driver_api)

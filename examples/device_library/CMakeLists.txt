# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(device_library LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit 12.8 REQUIRED)

set(FATBIN_ARCHITECTURES 80-real 90-real)
add_subdirectory(maths)
add_fatbin(kernels SOURCES kernel.cu LINK_LIBRARIES maths)

add_executable(device_library main.cpp)
target_link_libraries(device_library PRIVATE CUDA::cudart_static)
embed_fatbin(device_library kernels)

enable_testing()
add_fatbin_test(kernels)
add_fatbin_gpu_test(NAME device_library COMMAND device_library)

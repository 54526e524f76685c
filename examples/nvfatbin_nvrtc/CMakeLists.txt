# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(nvfatbin_nvrtc LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit 12.8 REQUIRED)

add_executable(nvfatbin_nvrtc main.cpp)
target_compile_features(nvfatbin_nvrtc PRIVATE cxx_std_17)
target_link_libraries(nvfatbin_nvrtc PRIVATE Fatbin::nvfatbin CUDA::nvrtc CUDA::cudart_static)

enable_testing()
add_fatbin_gpu_test(NAME nvfatbin_nvrtc COMMAND nvfatbin_nvrtc)

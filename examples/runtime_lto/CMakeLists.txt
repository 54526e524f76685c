# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(runtime_lto LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit 12.8 REQUIRED)
# FindCUDAToolkit has CUDA::nvJitLink only from CMake 3.26 on.
find_library(NVJITLINK nvJitLink HINTS "${CUDAToolkit_LIBRARY_DIR}" REQUIRED)

# LTO IR serves its own GPU and all newer ones.
set(FATBIN_ARCHITECTURES 80)
add_fatbin(kernel SOURCES kernel.cu RELOCATABLE LTO)
add_fatbin(operation SOURCES operation.cu RELOCATABLE LTO VARIANT FACTOR 2 3)

add_executable(runtime_lto main.cpp)
target_compile_features(runtime_lto PRIVATE cxx_std_17)
target_link_libraries(runtime_lto PRIVATE CUDA::cudart_static "${NVJITLINK}")
embed_fatbin(runtime_lto kernel operation)

enable_testing()
add_fatbin_gpu_test(NAME runtime_lto COMMAND runtime_lto)

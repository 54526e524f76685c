cmake_minimum_required(VERSION 3.24...3.25)
project(tutorial LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
add_fatbin(kernels SOURCES square.cu ARCHITECTURES 80-real 90)

find_package(CUDAToolkit REQUIRED)
add_executable(tutorial main.cpp)
target_compile_features(tutorial PRIVATE cxx_std_17)
target_link_libraries(tutorial PRIVATE CUDA::cudart_static)
embed_fatbin(tutorial kernels)

enable_testing()
add_fatbin_test(kernels GPUS 80 86 90 120 KERNELS square)
add_fatbin_gpu_test(NAME squares COMMAND tutorial)

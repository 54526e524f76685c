# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(typed_launch LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)

# The runtime only allocates and waits. The launch needs no CUDA library.
add_executable(typed_launch main.cpp)
target_compile_features(typed_launch PRIVATE cxx_std_17)
target_link_libraries(typed_launch PRIVATE CUDA::cudart_static)

add_fatbin(kernels SOURCES kernels.cu KERNELS "demo::axpb<float, 4>" ARCHITECTURES 80-real 90)
embed_fatbin(typed_launch kernels)

enable_testing()
add_fatbin_test(kernels)
add_fatbin_gpu_test(NAME typed_launch COMMAND typed_launch)

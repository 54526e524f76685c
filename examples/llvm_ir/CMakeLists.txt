# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(llvm_ir LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit 12.8 REQUIRED)

add_fatbin(kernels SOURCES answer.ll ARCHITECTURES 80-real 90)

add_executable(llvm_ir main.cpp)
target_link_libraries(llvm_ir PRIVATE CUDA::cudart_static)
embed_fatbin(llvm_ir kernels)

enable_testing()
add_fatbin_test(kernels)
add_fatbin_gpu_test(NAME llvm_ir COMMAND llvm_ir)

# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(hopper_path LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit REQUIRED)
set(FATBIN_ARCHITECTURES 75-real 80 90-real CACHE STRING "The GPUs to build for")

fatbin_supported_architectures(gpus 80+ 90a)
if(NOT gpus)
  message(STATUS "The kernel needs sm_80 or newer, so it is left out.")
  return()
endif()

add_fatbin(reverse SOURCES reverse.cu SUPPORTED_ARCHITECTURES 80+ 90a)
fatbin_for_architectures(reverse 90a COMPILE_DEFINITIONS USE_BULK_COPY)

add_executable(hopper_path main.cpp)
target_compile_features(hopper_path PRIVATE cxx_std_17)
target_link_libraries(hopper_path PRIVATE CUDA::cudart_static)
embed_fatbin(hopper_path reverse)

enable_testing()
add_fatbin_gpu_test(NAME hopper_path COMMAND hopper_path)

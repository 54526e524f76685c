cmake_minimum_required(VERSION 3.25)
set(CMAKE_CUDA_ARCHITECTURES 80-real 90 CACHE STRING "The GPUs of both the program and the fatbin")
project(nvcc_program LANGUAGES CXX CUDA)

find_package(Fatbin CONFIG REQUIRED)

add_fatbin(maths SOURCES maths.cu RELOCATABLE)

add_executable(nvcc_program main.cu)
set_target_properties(nvcc_program PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
embed_fatbin(nvcc_program maths)

enable_testing()
add_fatbin_gpu_test(NAME nvcc_program COMMAND nvcc_program)

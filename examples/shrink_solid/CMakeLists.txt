cmake_minimum_required(VERSION 3.25)
project(shrink_solid LANGUAGES CXX CUDA)

find_package(Fatbin CONFIG REQUIRED)
set(CMAKE_CUDA_STANDARD 17)

add_library(ops SHARED squares.cu cubes.cu)
set_target_properties(ops PROPERTIES CUDA_ARCHITECTURES "80;86;89;90")
shrink_fatbins(ops SOLID)

enable_testing()
add_fatbin_test(ops GPUS 80 86 89 90 MAX_SIZE 30kB)

add_executable(shrink_solid main.cpp)
target_link_libraries(shrink_solid PRIVATE ops)
add_fatbin_gpu_test(NAME shrink_solid COMMAND shrink_solid)

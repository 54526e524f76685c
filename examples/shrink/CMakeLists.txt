cmake_minimum_required(VERSION 3.25)
project(shrink LANGUAGES CXX CUDA)

find_package(Fatbin CONFIG REQUIRED)

add_library(ops SHARED ops.cu)
set_target_properties(ops PROPERTIES CUDA_ARCHITECTURES "80;86;90")
shrink_fatbins(ops GPUS 80 90 COMPRESS size)

enable_testing()
add_fatbin_test(ops GPUS 80 86 90 MAX_SIZE 40kB)

add_executable(shrink main.cpp)
target_link_libraries(shrink PRIVATE ops)
add_fatbin_gpu_test(NAME shrink COMMAND shrink)
install(TARGETS ops shrink)

cmake_minimum_required(VERSION 3.24...3.25)
project(settings LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)

# The kernels get the standard and the build type of the host code.
set(CMAKE_CXX_STANDARD 20)
add_library(project_warnings INTERFACE)
target_compile_options(project_warnings INTERFACE -Wall)

add_fatbin(kernels SOURCES scale.cu ARCHITECTURES 80-real 90)
target_compile_definitions(kernels INTERFACE FACTOR=3)
target_include_directories(kernels INTERFACE include)
target_compile_options(kernels INTERFACE --expt-relaxed-constexpr)
target_link_libraries(kernels INTERFACE project_warnings)

enable_testing()
add_fatbin_test(kernels GPUS 80 90 KERNELS scale)

# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(nvrtc_headers LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(CUDAToolkit 12.8 REQUIRED)

add_executable(nvrtc_headers main.cpp)
embed_fatbin(
  nvrtc_headers
  NAME maths
  HEADERS include/maths/scale.cuh include/maths/factor.cuh
  BASE_DIRS include
)
target_compile_features(nvrtc_headers PRIVATE cxx_std_17)
target_link_libraries(nvrtc_headers PRIVATE CUDA::nvrtc CUDA::cudart_static)

enable_testing()
add_fatbin_gpu_test(NAME nvrtc_headers COMMAND nvrtc_headers)

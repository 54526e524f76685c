# With a minimum of 3.25, the FindCUDAToolkit of CMake 3.25.1 fails on toolkits without nvToolsExt.
cmake_minimum_required(VERSION 3.24...3.25)
project(optix LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_path(OPTIX_INCLUDE_DIR optix.h HINTS "$ENV{OptiX_INSTALL_DIR}/include")

add_library(optix_sdk INTERFACE)
if(OPTIX_INCLUDE_DIR)
  find_package(CUDAToolkit REQUIRED)
  target_include_directories(optix_sdk INTERFACE "${OPTIX_INCLUDE_DIR}")
  target_compile_definitions(optix_sdk INTERFACE HAVE_OPTIX)
  target_link_libraries(optix_sdk INTERFACE CUDA::cudart_static ${CMAKE_DL_LIBS})
endif()

add_fatbin(raygen SOURCES raygen.cu IMAGE optix-ir LINEINFO LINK_LIBRARIES optix_sdk)

add_executable(optix main.cpp)
target_link_libraries(optix PRIVATE optix_sdk)
embed_fatbin(optix raygen NAME programs)

enable_testing()
add_fatbin_gpu_test(NAME optix COMMAND optix)

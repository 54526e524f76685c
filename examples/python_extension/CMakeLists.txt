cmake_minimum_required(VERSION 3.26)
project(scaling LANGUAGES CXX)

find_package(Fatbin CONFIG REQUIRED)
find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)

add_fatbin(kernels SOURCES scale.cu ARCHITECTURES 80-real 90-real 100-real 120)

python_add_library(scaling MODULE USE_SABI 3.11 WITH_SOABI scaling.cpp)
target_compile_features(scaling PRIVATE cxx_std_17)
embed_fatbin(scaling kernels)
install(TARGETS scaling DESTINATION .)

cmake_minimum_required(VERSION 3.25)
project(checked LANGUAGES NONE)

find_package(Fatbin CONFIG REQUIRED)

# Try -DBUILT_FOR=100: ctest then fails, and says what to add.
set(BUILT_FOR 80-real 90 CACHE STRING "The architectures to build for")
add_fatbin(kernels SOURCES kernels.cu ARCHITECTURES ${BUILT_FOR})

# This one is not embedded, but installed, to be loaded with cuModuleLoad.
install(TARGETS kernels FILE_SET fatbin DESTINATION share/checked)

enable_testing()
add_fatbin_test(
  kernels
  GPUS 80 86 89 90 100 120
  KERNELS clear "fill<float>"
)

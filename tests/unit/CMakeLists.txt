find_package(GTest REQUIRED)

add_executable(fatbin_units planner.cpp tables.cpp)
fatbin_configure_target(fatbin_units)
fatbin_compile_together(fatbin_units all .)
target_link_libraries(fatbin_units PRIVATE fatbin_internal GTest::gtest_main)
target_compile_options(fatbin_units PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)

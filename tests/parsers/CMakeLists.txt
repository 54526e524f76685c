find_package(GTest REQUIRED)

add_library(fatbin_parser_targets OBJECT targets.cpp)
fatbin_configure_target(fatbin_parser_targets)
target_compile_definitions(
  fatbin_parser_targets
  PRIVATE FATBIN_TEST_DATA="${Fatbin_SOURCE_DIR}/tests/data"
)
target_link_libraries(fatbin_parser_targets PUBLIC fatbin_internal)

add_executable(fatbin_properties properties.cpp)
fatbin_configure_target(fatbin_properties)
target_link_libraries(fatbin_properties PRIVATE fatbin_parser_targets GTest::gtest_main)

# The time of a run goes to the parsers, so optimising these would cost more than it saves.
set_source_files_properties(
  targets.cpp
  properties.cpp
  PROPERTIES COMPILE_OPTIONS $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU,Clang>>:-O0>
)

# scripts/fuzz.sh builds this one, with Clang.
add_executable(fatbin_fuzz EXCLUDE_FROM_ALL fuzz.cpp)
fatbin_configure_target(fatbin_fuzz)
target_link_libraries(fatbin_fuzz PRIVATE fatbin_parser_targets)
target_link_options(fatbin_fuzz PRIVATE -fsanitize=fuzzer)

find_package(GTest REQUIRED)
find_package(fmt CONFIG REQUIRED)

set(NAME unused)
_fatbin_configure_template(unpack.c.in unpack.inc)

add_library(fatbin_parser_targets OBJECT targets.cpp unpack_any.cpp)
fatbin_configure_target(fatbin_parser_targets)
target_include_directories(fatbin_parser_targets PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_compile_definitions(
  fatbin_parser_targets
  PRIVATE FATBIN_TEST_DATA="${PROJECT_SOURCE_DIR}/tests/data"
)
target_link_libraries(fatbin_parser_targets PUBLIC fatbin_internal)

add_executable(fatbin_properties properties.cpp)
fatbin_configure_target(fatbin_properties)
target_link_libraries(fatbin_properties PRIVATE fatbin_parser_targets GTest::gtest_main)
add_test(NAME parsers.properties COMMAND fatbin_properties)
set_tests_properties(parsers.properties PROPERTIES LABELS parsers)

# scripts/fuzz.sh builds this one, with Clang.
add_executable(fatbin_fuzz EXCLUDE_FROM_ALL fuzz.cpp)
fatbin_configure_target(fatbin_fuzz)
target_link_libraries(fatbin_fuzz PRIVATE fatbin_parser_targets)
target_link_options(fatbin_fuzz PRIVATE -fsanitize=fuzzer)

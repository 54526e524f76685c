find_program(FATBIN_TEST_PYTHON NAMES python3 python REQUIRED DOC "A Python that has pytest")

add_subdirectory(parsers)

# The tests use the package as users get it: installed, and then moved to an awkward path.
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/moved préfix")
add_test(
  NAME install
  COMMAND
    "${CMAKE_COMMAND}" "-DBUILD=${PROJECT_BINARY_DIR}" "-DCONFIG=$<CONFIG>" "-DPREFIX=${prefix}" -P
    "${CMAKE_CURRENT_SOURCE_DIR}/install.cmake"
)
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)

# One CTest test per pytest function, labelled with its folder.
file(GLOB scripts CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */test_*.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script IN LISTS scripts)
  string(REGEX REPLACE "^(.*)/test_(.*)\\.py$" "\\1.\\2" suite "${script}")
  cmake_path(GET script PARENT_PATH label)
  file(STRINGS "${script}" definitions REGEX "^def test_")
  foreach(definition IN LISTS definitions)
    string(REGEX REPLACE "^def test_([a-z0-9_]+).*" "\\1" case "${definition}")
    add_test(
      NAME ${suite}.${case}
      COMMAND "${FATBIN_TEST_PYTHON}" -m pytest -q "${script}::test_${case}"
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    )
    set_tests_properties(
      ${suite}.${case}
      PROPERTIES
        LABELS ${label}
        FIXTURES_REQUIRED installed
        SKIP_RETURN_CODE 77
        TIMEOUT 900
        ENVIRONMENT "FATBIN_TEST_BUILD=${CMAKE_CURRENT_BINARY_DIR};PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"
    )
  endforeach()
endforeach()

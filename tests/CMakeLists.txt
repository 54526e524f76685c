find_program(FATBIN_TEST_PYTHON NAMES python3 python REQUIRED DOC "A Python that has pytest")

add_subdirectory(parsers)
add_subdirectory(unit)

# The tests use the package as users get it: installed, and then moved to an awkward path.
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/moved préfix")
add_test(
  NAME install
  COMMAND
    "${CMAKE_COMMAND}" "-DBUILD=${PROJECT_BINARY_DIR}" "-DCONFIG=$<CONFIG>" "-DPREFIX=${prefix}" -P
    "${CMAKE_CURRENT_SOURCE_DIR}/install.cmake"
)
set_tests_properties(install PROPERTIES FIXTURES_SETUP installed)

# For those who have only CTest. The scripts run pytest themselves, on all cores.
foreach(
  folder
  IN
  ITEMS cmake gpu parsers slow tool unit
)
  add_test(
    NAME ${folder}
    COMMAND "${FATBIN_TEST_PYTHON}" -m pytest ${folder}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  )
  set_tests_properties(
    ${folder}
    PROPERTIES
      LABELS ${folder}
      FIXTURES_REQUIRED installed
      SKIP_REGULAR_EXPRESSION "\n=+ [0-9]+ skipped in "
      ENVIRONMENT "FATBIN_TEST_BUILD=${CMAKE_CURRENT_BINARY_DIR};PYTEST_DISABLE_PLUGIN_AUTOLOAD=1"
  )
endforeach()

file(REMOVE_RECURSE "${PREFIX}" "${BUILD}/staged" "${BUILD}/tests/detected")
execute_process(
  COMMAND "${CMAKE_COMMAND}" --install "${BUILD}" --config "${CONFIG}" --prefix "${BUILD}/staged"
  OUTPUT_QUIET
  COMMAND_ERROR_IS_FATAL ANY
)
file(RENAME "${BUILD}/staged" "${PREFIX}")

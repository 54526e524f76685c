#[=[
add_fatbin_gpu_test(NAME <name> COMMAND <program> [<argument>...] [WORKING_DIRECTORY <folder>])

Adds a CTest test that needs a GPU. It has the label gpu, gets a GPU to itself, and is skipped
where there is none, unless FATBIN_REQUIRE_GPU is set in the environment.
#]=]
function(add_fatbin_gpu_test)
  set(call "add_fatbin_gpu_test")
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "NAME;WORKING_DIRECTORY" COMMAND)
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    list(GET arg_UNPARSED_ARGUMENTS 0 word)
    _fatbin_fail("${call}" "unknown keyword '${word}'. The keywords are NAME, COMMAND, WORKING_DIRECTORY.")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    _fatbin_fail("${call}" "${arg_KEYWORDS_MISSING_VALUES} needs a value.")
  elseif(NOT DEFINED arg_NAME OR NOT DEFINED arg_COMMAND)
    _fatbin_fail("${call}" "NAME and COMMAND are required.")
  endif()
  if(NOT DEFINED arg_WORKING_DIRECTORY)
    set(arg_WORKING_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  endif()
  list(GET arg_COMMAND 0 program)
  if(TARGET "${program}")
    string(LENGTH "${program}" length)
    string(SUBSTRING "${arg_COMMAND}" ${length} -1 arguments)
    set(arg_COMMAND "$<TARGET_FILE:${program}>${arguments}")
  endif()

  _fatbin_tool(tool)
  add_test(
    NAME "${arg_NAME}"
    COMMAND "${tool}" step gpu-test -- ${arg_COMMAND}
    WORKING_DIRECTORY "${arg_WORKING_DIRECTORY}"
  )
  set_tests_properties(
    "${arg_NAME}"
    PROPERTIES LABELS gpu SKIP_RETURN_CODE 77 RESOURCE_GROUPS gpus:1
  )
  if(FATBIN_OWN_RESOURCE_SPEC)
    return()
  elseif(CMAKE_VERSION VERSION_LESS 3.28)
    set_tests_properties("${arg_NAME}" PROPERTIES RESOURCE_LOCK fatbin_gpu)
    return()
  endif()

  # GPUs are counted when the tests run, so the machine that builds needs none.
  _fatbin_count(gpu_tests number)
  if(number EQUAL 1)
    set(spec "${CMAKE_BINARY_DIR}/fatbin-gpus.json")
    add_test(NAME fatbin.count_gpus COMMAND "${tool}" step gpu-resources "${spec}")
    set_tests_properties(
      fatbin.count_gpus
      PROPERTIES FIXTURES_SETUP fatbin_gpus GENERATED_RESOURCE_SPEC_FILE "${spec}"
    )
  endif()
  set_tests_properties("${arg_NAME}" PROPERTIES FIXTURES_REQUIRED fatbin_gpus)
endfunction()

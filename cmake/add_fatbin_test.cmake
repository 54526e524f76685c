#[=[
add_fatbin_test(<name> [GPUS <arch>...] [KERNELS <symbol>...] [MAX_SIZE <size>] [NO_JIT] [NO_STUBS])

Adds CTest tests for <name>, which is a fatbin, a program or a library. <name>.check runs anywhere:
the file is sound, serves GPUS with a driver of its MIN_DRIVER, has KERNELS in every image, and
stores no more than MAX_SIZE of device code. <name>.load has the label gpu: the driver loads it as
machine code and by JIT. Both cover every variant, and MAX_SIZE is for their sum.
#]=]
function(add_fatbin_test name)
  cmake_parse_arguments(PARSE_ARGV 1 all "" "" "")
  if(NOT TARGET "${name}")
    _fatbin_fail(
      "add_fatbin_test(${name})"
      "there is no such target. Call add_fatbin or add_library first."
    )
  endif()
  _fatbin_get_target(${name} TYPE FATBIN_RELOCATABLE FATBIN_IMAGE _FATBIN_MIN_DRIVER)
  _fatbin_describe_call(call add_fatbin_test ${name} "NO_JIT;NO_STUBS" MAX_SIZE "GPUS;KERNELS" all_UNPARSED_ARGUMENTS)
  _fatbin_add_fields(call FATBIN_RELOCATABLE _FATBIN_MIN_DRIVER)
  _fatbin_add_toolkit_fields(call)
  _fatbin_ask(test "${call}" options)
  _fatbin_file_to_test(${name} file)
  _fatbin_tool(tool)
  add_test(NAME ${name}.check COMMAND "${tool}" check "${file}" ${options})
  set_tests_properties(${name}.check PROPERTIES LABELS fatbin)

  # Device libraries and archives cannot be loaded until they are linked, and OptiX IR only by OptiX.
  if(
    NOT
      (FATBIN_RELOCATABLE OR FATBIN_IMAGE STREQUAL "optix-ir" OR TYPE MATCHES "^(STATIC|UNKNOWN)_")
  )
    add_fatbin_gpu_test(NAME ${name}.load COMMAND "${tool}" check "${file}" --load)
    set_property(TEST ${name}.load APPEND PROPERTY LABELS fatbin)
  endif()
endfunction()

function(_fatbin_file_to_test name out_file)
  _fatbin_get_target(${name} TYPE FATBIN_FILE HEADER_SET_fatbin)
  if(FATBIN_FILE)
    set(file "${FATBIN_FILE}")
  elseif(HEADER_SET_fatbin MATCHES "^(\\$<\\$<CONFIG:[^>]*>:)?([^;>]+)")
    # A multi-config export names the same installed file once per configuration.
    set(file "${CMAKE_MATCH_2}")
  elseif(TYPE MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|UNKNOWN)_LIBRARY)$")
    set(file "$<TARGET_FILE:${name}>")
  else()
    _fatbin_fail(
      "add_fatbin_test(${name})"
      "that target has no file of its own. Name one that it goes into."
    )
  endif()
  set(${out_file} "${file}" PARENT_SCOPE)
endfunction()

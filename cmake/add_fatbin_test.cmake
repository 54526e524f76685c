include_guard(GLOBAL)

#[=[
add_fatbin_test(<name> [GPUS <arch>...] [KERNELS <symbol>...])

Adds CTest tests for the add_fatbin target <name>. <name>.check runs anywhere: the file is sound,
serves GPUS with a driver of its MIN_DRIVER, and has KERNELS in every image. <name>.load has the
label gpu: the driver loads it as machine code and by JIT.
#]=]
function(add_fatbin_test name)
  set(call "add_fatbin_test(${name})")
  set(lists GPUS KERNELS)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "${lists}")
  _fatbin_check_keywords("${call}" arg "" "" "${lists}" GPUS)
  set(file "")
  if(TARGET "${name}")
    _fatbin_file_of(${name} file)
  endif()
  if(NOT file)
    _fatbin_fail("${call}" "there is no such add_fatbin target. Call add_fatbin first.")
  endif()

  _fatbin_get_target(${name} NAME FATBIN_RELOCATABLE)
  _fatbin_get(${NAME} TOOLKIT MIN_DRIVER)
  set(options "")
  if(arg_GPUS)
    string(REPLACE "\\;" ";" spellings "${arg_GPUS}")
    if(spellings MATCHES "all|native" AND NOT TOOLKIT)
      _fatbin_find_toolkit("${call}" "" TOOLKIT)
    endif()
    _fatbin_read_architectures("${call}" "${TOOLKIT}" "${spellings}" real virtual)
    _fatbin_sort_architectures(gpus ${real} ${virtual})
    list(JOIN gpus "," gpus)
    list(APPEND options --gpu=${gpus})
  endif()
  string(REPLACE "\\;" ";" kernels "${arg_KERNELS}")
  foreach(kernel IN LISTS kernels)
    list(APPEND options "--kernel=${kernel}")
  endforeach()
  if(FATBIN_RELOCATABLE)
    list(APPEND options --relocatable)
  elseif(MIN_DRIVER AND arg_GPUS)
    list(APPEND options --driver=${MIN_DRIVER})
  endif()

  _fatbin_tool("${call}" tool)
  add_test(NAME ${name}.check COMMAND "${tool}" check "${file}" ${options})
  set_tests_properties(${name}.check PROPERTIES LABELS fatbin)
  # A device library cannot be loaded until it is linked.
  if(NOT FATBIN_RELOCATABLE)
    add_fatbin_gpu_test(NAME ${name}.load COMMAND "${tool}" check "${file}" --load)
    set_property(TEST ${name}.load APPEND PROPERTY LABELS fatbin)
  endif()
endfunction()

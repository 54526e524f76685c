#[=[
fatbin_for_architectures(<name> <arch>... [SOURCES <file>...] [COMPILE_DEFINITIONS <definition>...]
                         [COMPILE_OPTIONS <option>...] [PTXAS_OPTIONS <option>...]
                         [KERNELS <name>...])

Adds sources and settings to some architectures of the fatbin <name>. docs/cmake.md
describes which architectures an <arch> stands for.
#]=]
function(fatbin_for_architectures name)
  set(subject "fatbin_for_architectures(${name})")
  set(lists "SOURCES;COMPILE_OPTIONS;PTXAS_OPTIONS;COMPILE_DEFINITIONS;KERNELS")
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "${lists}")
  cmake_parse_arguments(PARSE_ARGV 1 all "" "" "")
  set(FATBIN_FILE "")
  if(TARGET "${name}")
    _fatbin_get_target(${name} FATBIN_FILE)
  endif()
  _fatbin_get_folder(_FATBIN_FATBINS)
  if(NOT FATBIN_FILE)
    _fatbin_fail("${subject}" "that is no add_fatbin target of this project. Call add_fatbin first.")
  elseif(NOT name IN_LIST _FATBIN_FATBINS)
    _fatbin_fail("${subject}" "call it in the folder that has the add_fatbin.")
  endif()
  _fatbin_define_arguments(arg SOURCES)
  _fatbin_describe_call(call fatbin_for_architectures ${name} "" "" "${lists}" all_UNPARSED_ARGUMENTS)
  _fatbin_plan_later("${call}" FATBINS "" "${arg_SOURCES}")
endfunction()

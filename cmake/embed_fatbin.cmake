#[=[
embed_fatbin(<target> <fatbin>... [FORMAT OBJECT|SOURCE|LLVM_IR] [LARGE] [RELOCATABLE]
             [SOLID [COMPRESS speed|balance|size]] [NAME <identifier>] [DATA])
embed_fatbin(<target> NAME <identifier> HEADERS <file>... [BASE_DIRS <folder>...] [FORMAT <format>])

Links each <fatbin>, an add_fatbin target or a file, into <target>, whose sources can then include
<name>.fatbin.h. The second form embeds headers for NVRTC. docs/cmake.md describes the keywords.
#]=]
function(embed_fatbin target)
  set(switches LARGE SOLID RELOCATABLE DATA)
  set(values FORMAT COMPRESS NAME)
  set(lists HEADERS BASE_DIRS)
  cmake_parse_arguments(PARSE_ARGV 1 arg "${switches}" "${values}" "${lists}")
  cmake_parse_arguments(PARSE_ARGV 1 all "" "" "")
  if(NOT TARGET "${target}")
    _fatbin_fail(
      "embed_fatbin(${target})"
      "there is no such target. Call add_executable or add_library first."
    )
  endif()
  _fatbin_define_arguments(arg UNPARSED_ARGUMENTS HEADERS)
  _fatbin_describe_call(call embed_fatbin ${target} "${switches}" "${values}" "${lists}" all_UNPARSED_ARGUMENTS)
  get_property(consumer TARGET ${target} PROPERTY NAME)
  _fatbin_variables(project CMAKE_PROJECT_NAME PROJECT_NAME PROJECT_VERSION)
  string(APPEND call "CONSUMER=${consumer}\t\nPROJECT=${project}\t\n")
  _fatbin_add_fields(call CMAKE_C_COMPILER_LOADED CMAKE_CXX_COMPILER_LOADED CMAKE_CUDA_COMPILER_LOADED)

  set(inputs "${arg_UNPARSED_ARGUMENTS};${arg_HEADERS}")
  if(arg_FORMAT STREQUAL "LLVM_IR")
    # The caller is going to read FATBIN_LLVM_IR_FILES.
    _fatbin_find_llc(llc)
    _fatbin_plan_calls("${call}LLC=${llc}\t\n" "" ${consumer} "${inputs}")
  else()
    _fatbin_plan_later("${call}" CONSUMERS ${consumer} "${inputs}")
  endif()
endfunction()

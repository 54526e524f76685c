#[=[
fatbin_supported_architectures(<variable> <arch>... [ARCHITECTURES <arch>...])

Sets <variable> to the architectures that add_fatbin would build with SUPPORTED_ARCHITECTURES
<arch>..., in CMake's spelling. It is empty if there are none.
#]=]
function(fatbin_supported_architectures out_architectures)
  cmake_parse_arguments(PARSE_ARGV 1 all "" "" "")
  set(function fatbin_supported_architectures)
  _fatbin_describe_call(call ${function} ${out_architectures} "" "" ARCHITECTURES all_UNPARSED_ARGUMENTS)
  _fatbin_get_folder(COMPILE_OPTIONS)
  string(APPEND call "FOLDER_OPTIONS=${COMPILE_OPTIONS}\t\n")
  _fatbin_add_fields(call CMAKE_CUDA_FLAGS)
  _fatbin_add_toolkit_fields(call)
  _fatbin_ask(supported "${call}" architectures)
  set(${out_architectures} "${architectures}" PARENT_SCOPE)
endfunction()

include_guard(GLOBAL)

#[=[
fatbin_for_architectures(<name> <arch>... [SOURCES <file>...] [COMPILE_DEFINITIONS <definition>...]
                         [COMPILE_OPTIONS <option>...] [PTXAS_OPTIONS <option>...]
                         [KERNELS <name>...])

Adds sources and settings to some architectures of the fatbin <name>. docs/kernel-libraries.md
describes which architectures an <arch> stands for.
#]=]
function(fatbin_for_architectures name)
  set(call "fatbin_for_architectures(${name})")
  set(searched "SOURCES;COMPILE_OPTIONS;PTXAS_OPTIONS")
  set(lists ${searched} COMPILE_DEFINITIONS KERNELS)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "${lists}")
  set(arg_GPUS "${arg_UNPARSED_ARGUMENTS}")
  set(arg_UNPARSED_ARGUMENTS "")
  _fatbin_check_keywords("${call}" arg "" "" "${lists}" "${searched};GPUS")
  _fatbin_check_definitions("${call}" "${arg_COMPILE_DEFINITIONS}" "${lists}")
  _fatbin_get("${name}" CALL FOLDER KEYWORDS)
  if(NOT CALL)
    _fatbin_fail("${call}" "that is no add_fatbin target of this project. Call add_fatbin first.")
  endif()
  _fatbin_get_target(${name} BINARY_DIR)
  if(FOLDER OR NOT BINARY_DIR STREQUAL CMAKE_CURRENT_BINARY_DIR)
    _fatbin_fail("${call}" "call it in the folder that has the add_fatbin.")
  endif()
  foreach(word IN LISTS arg_COMPILE_DEFINITIONS arg_KERNELS)
    if(word IN_LIST KEYWORDS)
      _fatbin_fail("${call}" "${word} is a keyword of add_fatbin only. For a macro, write -D${word}.")
    endif()
  endforeach()
  _fatbin_read_architecture_patterns("${call}" "${arg_GPUS}" patterns)
  if(
    arg_COMPILE_OPTIONS
      MATCHES
      "(^|[;: ])(-arch|-code|-gencode|-rdc|-dlto|--gpu-[a-z]+|--generate-code)([ =;]|$)"
  )
    _fatbin_fail("${call}" "'${CMAKE_MATCH_2}' cannot be an option of some architectures.")
  endif()

  _fatbin_count(${name}/additions number)
  set(layer addition${number})
  set(addition ${name}/${layer})
  _fatbin_record_keywords(${addition} "${call}" arg "" "${lists}")
  _fatbin_get(${name} IMAGE)
  if(IMAGE MATCHES "ptx|optix-ir")
    _fatbin_refuse_assembling(${addition} ${IMAGE})
  endif()
  _fatbin_get(${addition} COMPILE_DEFINITIONS COMPILE_OPTIONS PTXAS_OPTIONS)
  string(REGEX REPLACE "(^|;)-D" "\\1" definitions "${COMPILE_DEFINITIONS}")
  _fatbin_define(${addition} LAYER ${layer} PATTERNS "${patterns}")
  _fatbin_define(${addition} DEFINITIONS "${definitions}" OPTIONS "${COMPILE_OPTIONS}")
  _fatbin_decide_for_cuda(${name} "${PTXAS_OPTIONS}" options)
  _fatbin_provide(${name} PTXAS_OPTIONS_${layer} "${options}")
  set_property(TARGET ${name} APPEND PROPERTY _FATBIN_ADDITIONS ${addition})
endfunction()

include_guard(GLOBAL)

include("${CMAKE_CURRENT_LIST_DIR}/detail/architectures.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/arguments.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/compile.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/front_ends.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/link.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/module.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/pack.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/paths.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/rules.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/target.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/tool.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/toolkit.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/usage.cmake")

#[=[
add_fatbin(<name> SOURCES <file>... [<keyword>...])

Adds the target <name>, which builds one loadable module, <name>.fatbin. Its property FATBIN_FILE
names that file. docs/cmake.md describes the keywords.
#]=]
function(add_fatbin name)
  set(call "add_fatbin(${name})")
  set(
    switches
    DEBUG
    LINEINFO
    FAST_MATH
    RELOCATABLE
    LTO
    NO_PTX
    NO_CUBIN
  )
  set(
    values
    COMPILER
    PTX_ARCHITECTURE
    LIBDEVICE
    COMPRESS
    MIN_DRIVER
    OUTPUT
    INCLUDE_FILE
  )
  set(stage_options "")
  foreach(
    stage
    IN
    ITEMS COMPILE PTXAS NVLINK LLVM_LINK OPT LLC TILEIRAS FATBIN
  )
    list(APPEND stage_options ${stage}_OPTIONS)
  endforeach()
  set(plain_lists SOURCES ARCHITECTURES INCLUDE_DIRECTORIES LINK_LIBRARIES)
  set(lists ${plain_lists} COMPILE_DEFINITIONS ${stage_options})
  cmake_parse_arguments(PARSE_ARGV 1 arg "${switches}" "${values}" "${lists}")
  foreach(keyword IN LISTS lists)
    # A quoted list is several items, as for CMake's own commands.
    string(REPLACE "\\;" ";" arg_${keyword} "${arg_${keyword}}")
  endforeach()
  _fatbin_check_keywords(${plain_lists} ${stage_options})
  _fatbin_check_definitions()
  _fatbin_check_choice(COMPILER nvcc nvrtc)
  _fatbin_check_choice(COMPRESS none speed balance size)
  if(DEFINED arg_MIN_DRIVER AND NOT arg_MIN_DRIVER MATCHES "^[0-9][0-9](\\.[0-9]+)*$")
    _fatbin_fail("MIN_DRIVER is the driver's CUDA version, such as 12.4, not '${arg_MIN_DRIVER}'.")
  endif()
  if(NOT name MATCHES "^[A-Za-z0-9_.+-]+$")
    _fatbin_fail("that is not a name for a target. Use letters, digits and the signs _ . + -")
  elseif(TARGET "${name}")
    _fatbin_fail("a target of that name exists already. Choose another name.")
  endif()

  foreach(keyword IN ITEMS SOURCES OUTPUT INCLUDE_FILE)
    string(REPLACE "$<CONFIG>" "" paths "${arg_${keyword}}")
    if(paths MATCHES "\\$<")
      _fatbin_fail("${keyword} takes no generator expression but $<CONFIG>. Use plain paths.")
    endif()
  endforeach()
  if("${arg_OUTPUT}" MATCHES "\\.(ptx|cubin)$")
    _fatbin_warn("'${arg_OUTPUT}' will be a fatbin. 'fatbin extract' gives its ${CMAKE_MATCH_1}.")
  endif()
  if(arg_DEBUG)
    _fatbin_refuse("debug code is not optimised. Use LINEINFO in place of DEBUG." LTO)
  endif()
  if("${arg_COMPILE_OPTIONS}" MATCHES "(-rdc|--relocatable-device-code)[=;]true|-dlto")
    _fatbin_fail("${CMAKE_MATCH_0} alone would leave the code unlinked. Use RELOCATABLE or LTO.")
  endif()
  _fatbin_decide_language("${arg_COMPILE_OPTIONS}" 1 arg_COMPILE_OPTIONS)

  # Variables count as they are now, though the rules are added later.
  if(NOT DEFINED arg_COMPILER)
    set(arg_COMPILER nvcc)
  endif()
  if(arg_ARCHITECTURES STREQUAL "")
    _fatbin_default_architectures(arg_ARCHITECTURES)
  endif()
  set(arg_LAUNCHER "$ENV{CMAKE_CUDA_COMPILER_LAUNCHER}")
  if(DEFINED CMAKE_CUDA_COMPILER_LAUNCHER)
    set(arg_LAUNCHER "${CMAKE_CUDA_COMPILER_LAUNCHER}")
  endif()
  set(arg_HOST_COMPILER "$ENV{CUDAHOSTCXX}")
  if(CMAKE_CUDA_HOST_COMPILER)
    set(arg_HOST_COMPILER "${CMAKE_CUDA_HOST_COMPILER}")
  endif()
  if(DEFINED CMAKE_CUDA_STANDARD)
    set(arg_STANDARD "${CMAKE_CUDA_STANDARD}")
  else()
    set(arg_STANDARD "")
  endif()

  _fatbin_add_target()
  # Ready-made images need no toolkit, and say for themselves which GPUs they are for.
  if(NOT arg_SOURCES MATCHES "\\.(cubin|fatbin)(;|$)")
    _fatbin_load_toolkit()
    _fatbin_select_architectures()
    set_property(TARGET ${name} PROPERTY FATBIN_ARCHITECTURES "${architectures}")
  endif()
  foreach(keyword IN LISTS switches values lists ITEMS LAUNCHER HOST_COMPILER STANDARD)
    set_property(TARGET ${name} PROPERTY _FATBIN_${keyword} "${arg_${keyword}}")
    set_property(TARGET ${name} APPEND PROPERTY _FATBIN_KEYWORDS ${keyword})
  endforeach()
  cmake_language(EVAL CODE "cmake_language(DEFER CALL _fatbin_add_rules ${name})")
endfunction()

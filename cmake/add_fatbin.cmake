include_guard(GLOBAL)

#[=[
add_fatbin(<name> SOURCES <file>... [<keyword>...])

Adds the target <name>, which builds one loadable module, <name>.fatbin. Its property FATBIN_FILE
names that file. docs/cmake.md describes the keywords.
#]=]
function(add_fatbin name)
  set(call "add_fatbin(${name})")
  _fatbin_get_global(_FATBIN_FRONT_END_VALUES _FATBIN_FRONT_END_LISTS)
  set(switches "DEBUG;LINEINFO;FAST_MATH;RELOCATABLE;LTO;NO_PTX;NO_CUBIN;EXCLUDE_FROM_ALL")
  set(values "COMPILER;IMAGE;COMPRESS;MIN_DRIVER;OUTPUT;INCLUDE_FILE;VARIANTS_FILE")
  list(APPEND values ${_FATBIN_FRONT_END_VALUES})
  set(searched "SOURCES;ARCHITECTURES;INCLUDE_DIRECTORIES;LINK_LIBRARIES")
  list(APPEND searched "COMPILE_OPTIONS;PTXAS_OPTIONS;NVLINK_OPTIONS;FATBIN_OPTIONS")
  list(APPEND searched "SUPPORTED_ARCHITECTURES;PTX_ARCHITECTURE" ${_FATBIN_FRONT_END_LISTS})
  set(lists ${searched} "COMPILE_DEFINITIONS;KERNELS;VARIANT;EXCLUDE_VARIANT")
  cmake_parse_arguments(PARSE_ARGV 1 arg "${switches}" "${values}" "${lists}")
  _fatbin_check_keywords("${call}" arg "${switches}" "${values}" "${lists}" "${searched}")
  if(NOT name MATCHES "^[A-Za-z0-9_.+-]+$")
    _fatbin_fail(
      "${call}"
      "that is not a name for a target. Use letters, digits and the signs _ . + -"
    )
  elseif(TARGET "${name}")
    _fatbin_fail("${call}" "a target of that name exists already. Choose another name.")
  endif()
  _fatbin_record_keywords(${name} "${call}" arg "${switches}" "${values};${lists}")
  _fatbin_define(${name} KEYWORDS "${switches};${values};${lists}")
  _fatbin_check_settings(${name})
  if("ARCHITECTURES" IN_LIST arg_KEYWORDS_MISSING_VALUES OR arg_ARCHITECTURES STREQUAL "")
    _fatbin_warn("${call}" "ARCHITECTURES is empty, so the default counts. Is a variable unset?")
  endif()

  foreach(keyword IN ITEMS PTX_ARCHITECTURE SUPPORTED_ARCHITECTURES KERNELS VARIANTS_FILE)
    # An empty PTX_ARCHITECTURE has always been a way to ask for none.
    if(
      keyword IN_LIST arg_KEYWORDS_MISSING_VALUES
      OR (keyword MATCHES "^(SUPP|VAR)" AND ARGN MATCHES "(^|;)${keyword}(;;|;$)")
    )
      _fatbin_fail("${call}" "${keyword} needs a value. Is a variable unset?")
    endif()
  endforeach()

  if(ARGN MATCHES "(^|;)(VARIANT|EXCLUDE_VARIANT|VARIANTS_FILE)(;|$)")
    _fatbin_uses_of_keywords(${name} "VARIANT;EXCLUDE_VARIANT;VARIANTS_FILE" "${ARGN}" uses)
    _fatbin_settle_variants(${name} "${uses}")
  endif()
  _fatbin_settle_call(${name})
  _fatbin_prepare_editors()
  _fatbin_defer("${CMAKE_CURRENT_BINARY_DIR}" _fatbin_finish_folder ${name})
endfunction()

function(_fatbin_check_settings name)
  _fatbin_get(${name} CALL KEYWORDS COMPILE_DEFINITIONS COMPILE_OPTIONS COMPILER COMPRESS MIN_DRIVER)
  _fatbin_get(${name} OUTPUT INCLUDE_FILE DEBUG KERNELS IMAGE)
  _fatbin_get_global(_FATBIN_COMPILERS)
  _fatbin_check_definitions("${CALL}" "${COMPILE_DEFINITIONS}" "${KEYWORDS}")
  _fatbin_check_choice("${CALL}" COMPILER "${COMPILER}" ${_FATBIN_COMPILERS})
  _fatbin_check_choice("${CALL}" COMPRESS "${COMPRESS}" none speed balance size)
  _fatbin_check_driver_version("${CALL}" "${MIN_DRIVER}")
  _fatbin_refuse_expressions("${CALL}" OUTPUT "${OUTPUT}")
  _fatbin_refuse_expressions("${CALL}" INCLUDE_FILE "${INCLUDE_FILE}")
  if(KERNELS MATCHES "\\$<")
    _fatbin_fail("${CALL}" "KERNELS takes no generator expression.")
  endif()
  if(NOT IMAGE STREQUAL "")
    _fatbin_check_image(${name})
  elseif(OUTPUT MATCHES "\\.(ptx|cubin|optixir)$")
    _fatbin_warn("${CALL}" "'${OUTPUT}' will be a fatbin. For a bare image, use IMAGE.")
  endif()
  if(DEBUG)
    _fatbin_refuse(${name} "debug code is not optimised. Use LINEINFO in place of DEBUG." LTO)
  endif()
  if(COMPILE_OPTIONS MATCHES "(-rdc|--relocatable-device-code)[=;]true|-dlto")
    _fatbin_fail(
      "${CALL}"
      "${CMAKE_MATCH_0} does not say whether the code is to be linked. Use RELOCATABLE or LTO."
    )
  endif()
endfunction()

#[=[
shrink_fatbins(<target> [GPUS <arch>...] [KEEP_PTX] [COMPRESS speed|balance|size]
               [MIN_DRIVER <version>] [SOLID] [STRIP lineinfo|debug] [CONFIGURATIONS <config>...])

Makes the device code of a program, shared library or module smaller after each link. With SOLID,
all its fatbins become one solid pack, from which each is unpacked on first use.
docs/cmake.md describes the keywords.
#]=]
function(shrink_fatbins target)
  set(switches "KEEP_PTX;SOLID")
  set(values "COMPRESS;MIN_DRIVER;STRIP")
  set(lists "GPUS;CONFIGURATIONS")
  cmake_parse_arguments(PARSE_ARGV 1 arg "${switches}" "${values}" "${lists}")
  cmake_parse_arguments(PARSE_ARGV 1 all "" "" "")
  _fatbin_define_arguments(arg MIN_DRIVER CONFIGURATIONS)
  _fatbin_describe_call(call shrink_fatbins ${target} "${switches}" "${values}" "${lists}" all_UNPARSED_ARGUMENTS)
  _fatbin_add_toolkit_fields(call)
  _fatbin_ask(shrinking "${call}" words)
  _fatbin_check_linked_target("shrink_fatbins(${target})" "${target}")
  if(arg_SOLID)
    _fatbin_prepare_solid("shrink_fatbins(${target})" ${target} words)
  endif()
  _fatbin_count(shrunk/${target} calls)
  if(calls EQUAL 1)
    set_property(TARGET ${target} PROPERTY _FATBIN_MIN_DRIVER "${arg_MIN_DRIVER}")
  endif()

  _fatbin_tool(tool)
  set(command "${tool};shrink;$<TARGET_FILE:${target}>;--in-place;--keep-time;${words}")
  if(NOT arg_CONFIGURATIONS STREQUAL "")
    list(JOIN arg_CONFIGURATIONS "," configurations)
    list(TRANSFORM command REPLACE ".+" "$<$<CONFIG:${configurations}>:\\0>")
  endif()
  # For a library with a VERSION, Ninja runs this step apart from the link, and would link again if
  # the file's time changed. Other settings must not meet a file that is pruned already, so the link
  # names them too, as a folder that does not exist.
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    string(MD5 settings "${words};${arg_CONFIGURATIONS}")
    target_link_options(${target} PRIVATE "$<HOST_LINK:LINKER:-Lfatbin-shrink-${settings}>")
    if(calls EQUAL 1)
      _fatbin_allow_large_link(${target} "${tool}")
    endif()
  endif()
  _fatbin_run_after_link(${target} ${calls} "${command}")
endfunction()

# The linker is not known here, and only some take the script that a link past 2 GiB needs. So the
# tool runs the link, and adds the script once the link has overflowed.
function(_fatbin_allow_large_link target tool)
  _fatbin_get_target(${target} RULE_LAUNCH_LINK SOURCE_DIR)
  get_directory_property(of_folder DIRECTORY "${SOURCE_DIR}" RULE_LAUNCH_LINK)
  if(NOT RULE_LAUNCH_LINK AND NOT of_folder AND NOT tool MATCHES "[\"$`\\]")
    set_property(TARGET ${target} PROPERTY RULE_LAUNCH_LINK "\"${tool}\" step link --")
  endif()
endfunction()

# CMake adds a step to a link only in the target's own folder. Elsewhere a target does the work.
function(_fatbin_run_after_link target number command)
  _fatbin_get_target(${target} BINARY_DIR)
  if(BINARY_DIR STREQUAL CMAKE_CURRENT_BINARY_DIR)
    add_custom_command(TARGET ${target} POST_BUILD COMMAND ${command} COMMAND_EXPAND_LISTS VERBATIM)
    return()
  endif()
  set(stamp "${CMAKE_CURRENT_BINARY_DIR}/${target}.shrink${number}-$<CONFIG>.stamp")
  add_custom_command(
    OUTPUT "${stamp}"
    COMMAND ${command}
    COMMAND "${CMAKE_COMMAND}" -E touch "${stamp}"
    DEPENDS ${target}
    COMMENT "Shrinking ${target}"
    COMMAND_EXPAND_LISTS
    VERBATIM
  )
  add_custom_target(${target}.shrink${number} ALL DEPENDS "${stamp}")
  if(number GREATER 1)
    math(EXPR before "${number} - 1")
    if(TARGET ${target}.shrink${before})
      add_dependencies(${target}.shrink${number} ${target}.shrink${before})
    endif()
  endif()
endfunction()

function(_fatbin_check_linked_target call target)
  if(NOT TARGET "${target}")
    _fatbin_fail("${call}" "there is no such target. Call add_library or add_executable first.")
  endif()
  _fatbin_get_target(${target} TYPE IMPORTED ALIASED_TARGET)
  if(ALIASED_TARGET)
    _fatbin_fail("${call}" "that is an alias. Name ${ALIASED_TARGET} itself.")
  elseif(IMPORTED)
    _fatbin_fail("${call}" "that is not built here. add_shrunk_library copies a static library.")
  elseif(NOT TYPE MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    _fatbin_fail(
      "${call}"
      "that is not a program, shared library or module. Name the one that it is linked into."
    )
  endif()
endfunction()

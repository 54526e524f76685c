include_guard(GLOBAL)

# The fatbin program that runs on this machine: a path, or a target that COMMAND and DEPENDS take.
function(_fatbin_tool out_tool)
  get_property(tool GLOBAL PROPERTY _FATBIN_TOOL)
  if(FATBIN_EXECUTABLE AND NOT FATBIN_EXECUTABLE STREQUAL tool)
    # The functions run internal commands of the tool, which may differ between releases.
    get_property(version GLOBAL PROPERTY _FATBIN_VERSION)
    execute_process(COMMAND "${FATBIN_EXECUTABLE}" --version OUTPUT_VARIABLE answer ERROR_QUIET)
    if(NOT answer MATCHES "^fatbin ${version},")
      _fatbin_fail(
        "FATBIN_EXECUTABLE (${FATBIN_EXECUTABLE}) is not fatbin ${version},"
        "or does not run on this machine."
      )
    endif()
    set(tool "${FATBIN_EXECUTABLE}")
    set_property(GLOBAL PROPERTY _FATBIN_TOOL "${tool}")
  elseif(NOT tool)
    _fatbin_fail(
      "a cross build needs a fatbin program that runs on this machine."
      "Build Fatbin natively, and set FATBIN_EXECUTABLE to its bin/fatbin."
    )
  endif()
  set(${out_tool} "${tool}" PARENT_SCOPE)
endfunction()

# The triple of the target platform, or nothing if the tool cannot write objects for it.
function(_fatbin_target_triple out_triple)
  set(processor "${CMAKE_SYSTEM_PROCESSOR}")
  if(CMAKE_CXX_COMPILER_ARCHITECTURE_ID AND WIN32)
    set(processor "${CMAKE_CXX_COMPILER_ARCHITECTURE_ID}")
  endif()
  string(TOLOWER "${processor}" processor)
  string(REGEX REPLACE "^(amd64|x64)$" "x86_64" processor "${processor}")
  string(REGEX REPLACE "^arm64$" "aarch64" processor "${processor}")
  string(TOLOWER "${processor}-${CMAKE_SYSTEM_NAME}" triple)
  if(NOT triple MATCHES "^(x86_64|aarch64)-(linux|windows)$" OR "${CMAKE_SIZEOF_VOID_P}" EQUAL 4)
    set(triple "")
  endif()
  set(${out_triple} "${triple}" PARENT_SCOPE)
endfunction()

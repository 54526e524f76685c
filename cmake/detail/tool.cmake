include_guard(GLOBAL)

# The fatbin program that runs on this machine: a path, or a target that COMMAND and DEPENDS take.
function(_fatbin_tool call out_tool)
  _fatbin_get_global(_FATBIN_TOOL _FATBIN_VERSION)
  set(tool "${_FATBIN_TOOL}")
  if(FATBIN_EXECUTABLE AND NOT FATBIN_EXECUTABLE STREQUAL tool)
    # The functions run internal commands of the tool, which may differ between releases.
    execute_process(COMMAND "${FATBIN_EXECUTABLE}" --version OUTPUT_VARIABLE answer ERROR_QUIET)
    if(NOT answer MATCHES "^fatbin ${_FATBIN_VERSION},")
      _fatbin_fail(
        "${call}"
        "FATBIN_EXECUTABLE (${FATBIN_EXECUTABLE}) is not fatbin ${_FATBIN_VERSION},"
        "or does not run on this machine."
      )
    endif()
    set(tool "${FATBIN_EXECUTABLE}")
    set_property(GLOBAL PROPERTY _FATBIN_TOOL "${tool}")
  elseif(NOT tool)
    _fatbin_fail(
      "${call}"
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
  if(NOT triple MATCHES "^(x86_64|aarch64)-(linux|windows)$" OR CMAKE_SIZEOF_VOID_P EQUAL 4)
    set(triple "")
  endif()
  set(${out_triple} "${triple}" PARENT_SCOPE)
endfunction()

# _fatbin_probe(<call> <identity> <filter> <out> <command>...) runs the command once per build
# folder and version of the file <identity>. It gives the matches of <filter> in what was printed.
function(_fatbin_probe call identity filter out_matches)
  file(REAL_PATH "${identity}" identity)
  file(TIMESTAMP "${identity}" stamp "%s" UTC)
  string(MD5 key "${identity};${stamp};${filter};${ARGN}")
  if(NOT DEFINED CACHE{_FATBIN_PROBE_${key}})
    execute_process(
      COMMAND ${ARGN}
      OUTPUT_VARIABLE answer
      ERROR_VARIABLE answer
      RESULT_VARIABLE status
    )
    string(REGEX MATCHALL "${filter}" matches "${answer}")
    if(NOT status EQUAL 0 AND matches STREQUAL "")
      list(JOIN ARGN " " command)
      _fatbin_fail("${call}" "'${command}' failed (${status}): ${answer}")
    endif()
    list(REMOVE_DUPLICATES matches)
    set(_FATBIN_PROBE_${key} "${matches}" CACHE INTERNAL "")
  endif()
  set(${out_matches} "$CACHE{_FATBIN_PROBE_${key}}" PARENT_SCOPE)
endfunction()

# Forgets what find_program has put in the cache variable `variable` if `hints` have changed since.
# A value that the user chose stays.
function(_fatbin_forget_if_moved variable hints)
  if(NOT DEFINED CACHE{_${variable}_FOUND} OR NOT DEFINED CACHE{${variable}})
    return()
  endif()
  if("$CACHE{${variable}}" STREQUAL "$CACHE{_${variable}_FOUND}")
    if(NOT "$CACHE{_${variable}_HINTS}" STREQUAL hints)
      unset(${variable} CACHE)
    endif()
  endif()
endfunction()

function(_fatbin_remember_hints variable hints)
  set(_${variable}_FOUND "$CACHE{${variable}}" CACHE INTERNAL "")
  set(_${variable}_HINTS "${hints}" CACHE INTERNAL "")
  mark_as_advanced(${variable})
endfunction()

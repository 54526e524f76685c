include_guard(GLOBAL)

function(_fatbin_find_llc out_llc)
  _fatbin_variables(chosen LLVM_ROOT)
  _fatbin_forget_if_moved(FATBIN_LLC "${chosen}")
  if(NOT FATBIN_LLC)
    set(names llc)
    foreach(version RANGE 25 14 -1)
      list(APPEND names llc-${version})
    endforeach()
    _fatbin_variables(hints LLVM_ROOT ENV{LLVM_ROOT} LLVM_TOOLS_BINARY_DIR)
    find_program(
      FATBIN_LLC
      NAMES ${names}
      NAMES_PER_DIR
      HINTS ${hints}
      PATH_SUFFIXES bin
      DOC "The llc of add_fatbin; opt and llvm-link are taken from its folder"
      NO_CMAKE_FIND_ROOT_PATH
    )
    _fatbin_remember_hints(FATBIN_LLC "${chosen}")
  endif()
  set(${out_llc} "${FATBIN_LLC}" PARENT_SCOPE)
endfunction()

# llc decides the release, and the other programs come from its folder, so that all agree.
function(_fatbin_llvm_tool call llc program out_path)
  set(path "")
  if(EXISTS "${llc}")
    file(REAL_PATH "${llc}" llc)
    string(REGEX REPLACE "llc([^/]*)$" "${program}\\1" path "${llc}")
  endif()
  if(NOT EXISTS "${path}")
    _fatbin_fail(
      "${call}"
      "LLVM IR needs ${program}, which was not found. Install LLVM 14 or newer (Debian and Ubuntu:"
      "llvm; conda-forge: llvm-tools), or set LLVM_ROOT."
    )
  endif()
  set(${out_path} "${path}" PARENT_SCOPE)
endfunction()

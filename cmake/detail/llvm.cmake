include_guard(GLOBAL)

# llc decides the release, and the other programs come from its folder, so that all agree.
function(_fatbin_find_llvm_tool out_path program)
  set(names llc)
  foreach(version RANGE 25 14 -1)
    list(APPEND names llc-${version})
  endforeach()
  find_program(
    FATBIN_LLC
    NAMES ${names}
    NAMES_PER_DIR
    HINTS ${LLVM_ROOT}
    ENV LLVM_ROOT
    ${LLVM_TOOLS_BINARY_DIR}
    PATH_SUFFIXES bin
    DOC "The llc of add_fatbin; opt and llvm-link are taken from its folder"
    NO_CMAKE_FIND_ROOT_PATH
  )
  mark_as_advanced(FATBIN_LLC)
  set(path "")
  if(EXISTS "${FATBIN_LLC}")
    file(REAL_PATH "${FATBIN_LLC}" llc)
    string(REGEX REPLACE "llc([^/]*)$" "${program}\\1" path "${llc}")
  endif()
  if(NOT EXISTS "${path}")
    _fatbin_fail(
      "LLVM IR needs ${program}, which was not found. Install LLVM 14 or newer (Debian and Ubuntu:"
      "llvm; conda-forge: llvm-tools), or set LLVM_ROOT."
    )
  endif()
  set(${out_path} "${path}" PARENT_SCOPE)
endfunction()

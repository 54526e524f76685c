# Looks for programs as CMake's users expect. The planner finds out all else about them.

# Notes where to look for what is installed together with the package in `prefix`: the zstd of a
# portable package or a conda environment, and NVIDIA's wheels beside Fatbin's own.
function(_fatbin_look_around_package prefix)
  set(folders libexec/fatbin/codecs lib include)
  list(TRANSFORM folders PREPEND "${prefix}/")
  set_property(GLOBAL PROPERTY _FATBIN_LIBRARY_FOLDERS "${folders}")

  string(REGEX REPLACE "([][*?])" "[\\1]" pattern "${prefix}")
  file(GLOB toolkits "${pattern}/fatbin_cmake" "${pattern}/lib*/python*/*-packages/fatbin_cmake")
  list(TRANSFORM toolkits REPLACE "fatbin_cmake$" "nvidia/cu13")
  set_property(GLOBAL PROPERTY _FATBIN_WHEEL_TOOLKITS "${toolkits}")
endfunction()

# The functions run internal commands of the tool, which may differ between releases.
function(_fatbin_check_release out_is_ours program)
  _fatbin_get_global(_FATBIN_VERSION)
  execute_process(COMMAND "${program}" --version OUTPUT_VARIABLE answer ERROR_QUIET)
  if(NOT answer MATCHES "^fatbin ${_FATBIN_VERSION},")
    set(${out_is_ours} FALSE PARENT_SCOPE)
  endif()
endfunction()

# The fatbin program that runs on this machine.
function(_fatbin_tool out_tool)
  _fatbin_get_global(_FATBIN_TOOL _FATBIN_VERSION)
  if(FATBIN_EXECUTABLE AND NOT FATBIN_EXECUTABLE STREQUAL _FATBIN_TOOL)
    set(is_ours TRUE)
    _fatbin_check_release(is_ours "${FATBIN_EXECUTABLE}")
    if(NOT is_ours)
      _fatbin_fail(
        Fatbin
        "FATBIN_EXECUTABLE (${FATBIN_EXECUTABLE}) is not fatbin ${_FATBIN_VERSION},"
        "or does not run on this machine."
      )
    endif()
    set(_FATBIN_TOOL "${FATBIN_EXECUTABLE}")
    set_property(GLOBAL PROPERTY _FATBIN_TOOL "${FATBIN_EXECUTABLE}")
  elseif(NOT _FATBIN_TOOL)
    _fatbin_fail(
      Fatbin
      "a cross build needs a fatbin program that runs on this machine."
      "Build Fatbin natively, and set FATBIN_EXECUTABLE to its bin/fatbin."
    )
  endif()
  set(${out_tool} "${_FATBIN_TOOL}" PARENT_SCOPE)
endfunction()

# Forgets what find_program has put in the cache variable `variable` if `hints` have changed since.
# A value that the user chose stays.
function(_fatbin_forget_if_moved variable hints)
  if(DEFINED CACHE{_${variable}_FOUND} AND DEFINED CACHE{${variable}})
    if("$CACHE{${variable}}" STREQUAL "$CACHE{_${variable}_FOUND}")
      if(NOT "$CACHE{_${variable}_HINTS}" STREQUAL hints)
        unset(${variable} CACHE)
      endif()
    endif()
  endif()
endfunction()

function(_fatbin_remember_hints variable hints)
  set(_${variable}_FOUND "$CACHE{${variable}}" CACHE INTERNAL "")
  set(_${variable}_HINTS "${hints}" CACHE INTERNAL "")
  mark_as_advanced(${variable})
endfunction()

function(_fatbin_find_nvcc out_nvcc)
  if(CMAKE_CUDA_COMPILER_LOADED AND CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    set(${out_nvcc} "${CMAKE_CUDA_COMPILER}" PARENT_SCOPE)
    return()
  endif()
  _fatbin_variables(chosen CMAKE_CUDA_COMPILER CUDAToolkit_ROOT CMAKE_CUDA_COMPILER_TOOLKIT_ROOT)
  _fatbin_forget_if_moved(FATBIN_NVCC "${chosen}")
  if(NOT FATBIN_NVCC)
    _fatbin_variables(of_language CMAKE_CUDA_COMPILER_TOOLKIT_ROOT)
    _fatbin_variables(first CMAKE_CUDA_COMPILER ENV{CUDACXX})
    _fatbin_variables(root CUDAToolkit_ROOT)
    _fatbin_variables(found CUDAToolkit_NVCC_EXECUTABLE)
    _fatbin_variables(last ENV{CUDAToolkit_ROOT})
    _fatbin_get_global(_FATBIN_WHEEL_TOOLKITS)
    list(TRANSFORM first REPLACE "[^/]+$" "")
    list(TRANSFORM found REPLACE "[^/]+$" "")
    set(hints "${of_language};${first};${root};${found};${last};${_FATBIN_WHEEL_TOOLKITS}")
    set(search "NAMES;nvcc;PATH_SUFFIXES;bin;DOC;The nvcc of add_fatbin;NO_CMAKE_FIND_ROOT_PATH")
    find_program(FATBIN_NVCC ${search} HINTS ${hints} NO_DEFAULT_PATH)
    find_program(FATBIN_NVCC ${search} PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda)
    _fatbin_remember_hints(FATBIN_NVCC "${chosen}")
  endif()
  set(nvcc "${FATBIN_NVCC}")
  if(nvcc AND NOT IS_ABSOLUTE "${nvcc}")
    set(nvcc nvcc-NOTFOUND)
    find_program(nvcc "${FATBIN_NVCC}" NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
  endif()
  set(${out_nvcc} "${nvcc}" PARENT_SCOPE)
endfunction()

function(_fatbin_find_clang out_clang)
  _fatbin_variables(names FATBIN_CLANG)
  if(NOT names AND CMAKE_CUDA_COMPILER_LOADED AND CMAKE_CUDA_COMPILER_ID STREQUAL "Clang")
    set(names "${CMAKE_CUDA_COMPILER}")
  elseif(NOT names)
    # The newest goes first, since an older one does not take a recent toolkit's headers.
    foreach(version RANGE 25 19 -1)
      list(APPEND names clang++-${version})
    endforeach()
    list(APPEND names clang++)
  endif()
  _fatbin_variables(hints LLVM_ROOT ENV{LLVM_ROOT} LLVM_TOOLS_BINARY_DIR)
  set(search "NAMES;${names};PATH_SUFFIXES;bin;NO_CMAKE_FIND_ROOT_PATH;NO_CACHE")
  set(clang clang-NOTFOUND)
  find_program(clang ${search} HINTS ${hints} NO_DEFAULT_PATH)
  find_program(clang ${search})
  set(${out_clang} "${clang}" PARENT_SCOPE)
endfunction()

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

# For a toolkit that has none of its own.
function(_fatbin_find_tileiras out_tileiras)
  find_program(_FATBIN_TILEIRAS tileiras NO_CMAKE_FIND_ROOT_PATH)
  mark_as_advanced(_FATBIN_TILEIRAS)
  set(${out_tileiras} "${_FATBIN_TILEIRAS}" PARENT_SCOPE)
endfunction()

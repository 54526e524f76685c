include_guard(GLOBAL)

# Runs a program once per build folder and version of its file, and gives what it printed.
# `filter` is a regular expression; only its matches are kept, as a list.
function(_fatbin_probe out_matches filter program)
  file(TIMESTAMP "${program}" stamp "%s" UTC)
  string(MD5 key "${program};${stamp};${filter};${ARGN}")
  if(NOT DEFINED CACHE{_FATBIN_PROBE_${key}})
    execute_process(
      COMMAND "${program}" ${ARGN}
      OUTPUT_VARIABLE answer
      ERROR_VARIABLE answer
      RESULT_VARIABLE status
    )
    string(REGEX MATCHALL "${filter}" matches "${answer}")
    if(NOT status EQUAL 0 AND matches STREQUAL "")
      _fatbin_fail("'${program} ${ARGN}' failed (${status}): ${answer}")
    endif()
    list(REMOVE_DUPLICATES matches)
    set(_FATBIN_PROBE_${key} "${matches}" CACHE INTERNAL "")
  endif()
  set(${out_matches} "${_FATBIN_PROBE_${key}}" PARENT_SCOPE)
endfunction()

function(_fatbin_find_nvcc out_nvcc)
  if(CMAKE_CUDA_COMPILER_LOADED AND CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA")
    set(${out_nvcc} "${CMAKE_CUDA_COMPILER}" PARENT_SCOPE)
    return()
  endif()
  set(hints "")
  set(compilers "${CMAKE_CUDA_COMPILER};$ENV{CUDACXX};${CUDAToolkit_NVCC_EXECUTABLE}")
  foreach(compiler IN LISTS compilers)
    cmake_path(GET compiler PARENT_PATH folder)
    list(APPEND hints ${folder})
  endforeach()
  list(APPEND hints ${CUDAToolkit_ROOT} $ENV{CUDAToolkit_ROOT})
  set(
    search
    NAMES
    nvcc
    PATH_SUFFIXES
    bin
    DOC
    "The nvcc of add_fatbin"
    NO_CMAKE_FIND_ROOT_PATH
  )
  find_program(FATBIN_NVCC ${search} HINTS ${hints} NO_DEFAULT_PATH)
  find_program(FATBIN_NVCC ${search} PATHS ENV CUDA_HOME ENV CUDA_PATH /usr/local/cuda /opt/cuda)
  mark_as_advanced(FATBIN_NVCC)
  set(${out_nvcc} "${FATBIN_NVCC}" PARENT_SCOPE)
endfunction()

# The folder above a program's bin/.
function(_fatbin_prefix_of program out_prefix)
  file(REAL_PATH "${program}" path)
  cmake_path(GET path PARENT_PATH path)
  cmake_path(GET path PARENT_PATH path)
  set(${out_prefix} "${path}" PARENT_SCOPE)
endfunction()

# Distributions, module systems and compiler caches put a wrapper in front of nvcc. Only then is
# nvcc asked where it lives, since it answers only if there is a host compiler.
function(_fatbin_find_toolkit_root out_root)
  _fatbin_prefix_of("${toolkit_nvcc}" root)
  if(NOT EXISTS "${root}/bin/nvcc.profile")
    set(
      words
      --dryrun
      -E
      -x
      cu
      none
    )
    if(arg_HOST_COMPILER)
      list(APPEND words "-ccbin=${arg_HOST_COMPILER}")
    endif()
    _fatbin_probe(answer " _HERE_=[^\r\n]+" "${toolkit_nvcc}" ${words})
    if(answer MATCHES "=(.+)")
      _fatbin_prefix_of("${CMAKE_MATCH_1}/nvcc" root)
    endif()
  endif()
  set(${out_root} "${root}" PARENT_SCOPE)
endfunction()

# Sets toolkit_nvcc, toolkit_root, toolkit_version, toolkit_architectures and toolkit_options.
# With OPTIONAL and no toolkit, toolkit_version is empty.
function(_fatbin_load_toolkit)
  _fatbin_find_nvcc(toolkit_nvcc)
  if(NOT toolkit_nvcc)
    if(NOT "OPTIONAL" IN_LIST ARGN)
      _fatbin_fail(
        "no CUDA toolkit was found. Install one, and put its nvcc on the PATH"
        "or set CUDAToolkit_ROOT."
      )
    endif()
    set(toolkit_version "" PARENT_SCOPE)
    return()
  endif()
  _fatbin_find_toolkit_root(toolkit_root)

  _fatbin_probe(toolkit_version "release [0-9]+\\.[0-9]+" "${toolkit_nvcc}" --version)
  string(REPLACE "release " "" toolkit_version "${toolkit_version}")
  if(NOT toolkit_version VERSION_GREATER_EQUAL 12.0)
    _fatbin_fail("${toolkit_nvcc} is not from CUDA 12.0 or newer. Set CUDAToolkit_ROOT to one.")
  endif()

  _fatbin_probe(help "'sm_[0-9]+[af]?'|--ltoir|--frandom-seed" "${toolkit_nvcc}" --help)
  string(REGEX MATCHALL "[0-9]+[af]?" toolkit_architectures "${help}")
  list(SORT toolkit_architectures COMPARE NATURAL)
  string(REGEX MATCHALL "--[a-z-]+" toolkit_options "${help}")
  return(
    PROPAGATE toolkit_nvcc toolkit_root toolkit_version toolkit_architectures toolkit_options
  )
endfunction()

# _fatbin_toolkit_file(<out> <name>...) looks in the NVIDIA, conda, wheel and Debian layouts, and
# gives nothing if the toolkit has none of these files.
function(_fatbin_toolkit_file out_path)
  set(cpu "${CMAKE_HOST_SYSTEM_PROCESSOR}")
  string(REPLACE "aarch64" "sbsa" conda_cpu "${cpu}")
  set(
    folders
    .
    bin
    bin/x64
    nvvm/lib64
    nvvm/bin
    lib64
    lib
    lib/x64
    lib/${cpu}-linux-gnu
    lib/cuda
  )
  list(APPEND folders targets/${conda_cpu}-linux targets/${conda_cpu}-linux/lib)
  # Debian keeps nvcc in a folder of its own, and the rest beside the wrapper.
  _fatbin_prefix_of("${toolkit_nvcc}" wrapper_prefix)
  foreach(root IN ITEMS "${toolkit_root}" "${wrapper_prefix}")
    foreach(file_name IN LISTS ARGN)
      foreach(folder IN LISTS folders)
        cmake_path(SET path NORMALIZE "${root}/${folder}/${file_name}")
        if(EXISTS "${path}")
          set(${out_path} "${path}" PARENT_SCOPE)
          return()
        endif()
      endforeach()
    endforeach()
  endforeach()
  set(${out_path} "" PARENT_SCOPE)
endfunction()

function(_fatbin_toolkit_program out_path program)
  _fatbin_toolkit_file(${out_path} "bin/${program}" "bin/${program}.exe")
  if(NOT ${out_path})
    _fatbin_fail("the toolkit in ${toolkit_root} has no ${program}. Install all of nvcc's package.")
  endif()
  return(PROPAGATE ${out_path})
endfunction()

include_guard(GLOBAL)

# A toolkit is a record with the fields NVCC, ROOT, VERSION, GPUS, STANDARDS and NVCC_OPTIONS.

# Gives CMake's name for the compiler of the CUDA language, or nothing if that is not enabled.
function(_fatbin_cuda_language out_id)
  set(id "")
  if(CMAKE_CUDA_COMPILER_LOADED)
    set(id "${CMAKE_CUDA_COMPILER_ID}")
  endif()
  set(${out_id} "${id}" PARENT_SCOPE)
endfunction()

function(_fatbin_find_nvcc out_nvcc)
  _fatbin_cuda_language(id)
  if(id STREQUAL "NVIDIA")
    set(${out_nvcc} "${CMAKE_CUDA_COMPILER}" PARENT_SCOPE)
    return()
  endif()
  _fatbin_variables(chosen CMAKE_CUDA_COMPILER CUDAToolkit_ROOT CMAKE_CUDA_COMPILER_TOOLKIT_ROOT)
  _fatbin_forget_if_moved(FATBIN_NVCC "${chosen}")
  if(NOT FATBIN_NVCC)
    _fatbin_variables(first CMAKE_CUDA_COMPILER ENV{CUDACXX})
    _fatbin_variables(root CUDAToolkit_ROOT)
    _fatbin_variables(found CUDAToolkit_NVCC_EXECUTABLE)
    _fatbin_variables(last ENV{CUDAToolkit_ROOT})
    _fatbin_get_global(_FATBIN_WHEEL_TOOLKITS)
    list(APPEND last ${_FATBIN_WHEEL_TOOLKITS})
    list(TRANSFORM first REPLACE "[^/]+$" "")
    _fatbin_variables(of_language CMAKE_CUDA_COMPILER_TOOLKIT_ROOT)
    list(PREPEND first ${of_language})
    list(TRANSFORM found REPLACE "[^/]+$" "")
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
    find_program(FATBIN_NVCC ${search} HINTS ${first} ${root} ${found} ${last} NO_DEFAULT_PATH)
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

# The folder above a program's bin/.
function(_fatbin_prefix_of program out_prefix)
  file(REAL_PATH "${program}" path)
  cmake_path(GET path PARENT_PATH path)
  cmake_path(GET path PARENT_PATH path)
  set(${out_prefix} "${path}" PARENT_SCOPE)
endfunction()

# Configures again when a link on the way to `path` is replaced, as /usr/local/cuda often is. A
# build tool sees that only in the time of the folder that holds the link.
function(_fatbin_watch_links path)
  cmake_path(GET path PARENT_PATH folder)
  if(folder STREQUAL path OR folder STREQUAL "")
    return()
  endif()
  if(IS_SYMLINK "${path}")
    cmake_path(IS_PREFIX CMAKE_BINARY_DIR "${folder}" changes_in_every_build)
    cmake_path(IS_PREFIX path "${CMAKE_BINARY_DIR}" leads_to_the_build_too)
    if(NOT changes_in_every_build AND NOT leads_to_the_build_too)
      set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${folder}")
    endif()
    file(READ_SYMLINK "${path}" next)
    cmake_path(ABSOLUTE_PATH next BASE_DIRECTORY "${folder}" NORMALIZE)
    _fatbin_watch_links("${next}")
  endif()
  _fatbin_watch_links("${folder}")
endfunction()

# Gives the program to run and its toolkit, both without links, so that they stay of one release.
function(
  _fatbin_locate_toolkit
  call
  nvcc
  host_compiler
  out_nvcc
  out_root
)
  _fatbin_watch_links("${nvcc}")
  _fatbin_prefix_of("${nvcc}" root)
  cmake_path(GET nvcc PARENT_PATH folder)
  cmake_path(GET nvcc FILENAME file_name)
  if(EXISTS "${folder}/nvcc.profile")
    # The profile counts that lies beside a link, as in a view from wrap-toolkit.
    file(REAL_PATH "${folder}" folder)
    set(nvcc "${folder}/${file_name}")
  elseif(EXISTS "${root}/bin/nvcc.profile")
    file(REAL_PATH "${nvcc}" nvcc)
  else()
    # Distributions, module systems and compiler caches put a wrapper in front of nvcc. Only then
    # is nvcc asked where it lives, since it answers only if there is a host compiler.
    set(question "--dryrun;-E;-x;cu;none")
    if(host_compiler)
      list(APPEND question "-ccbin=${host_compiler}")
    endif()
    _fatbin_probe("${call}" "${nvcc}" " _HERE_=[^\r\n]+" answer "${nvcc}" ${question})
    if(answer MATCHES "=(.+)")
      set(inner "${CMAKE_MATCH_1}/nvcc")
      _fatbin_watch_links("${inner}")
      _fatbin_prefix_of("${inner}" root)
    endif()
  endif()
  set(${out_nvcc} "${nvcc}" PARENT_SCOPE)
  set(${out_root} "${root}" PARENT_SCOPE)
endfunction()

# Gives the toolkit that the variables name at this moment, or nothing if there is none.
function(_fatbin_find_toolkit call host_compiler out_toolkit)
  _fatbin_find_nvcc(found)
  if(NOT found)
    set(${out_toolkit} "" PARENT_SCOPE)
    return()
  endif()
  string(MD5 toolkit "${found}")
  set(${out_toolkit} ${toolkit} PARENT_SCOPE)
  _fatbin_get(${toolkit} NVCC)
  if(NVCC)
    return()
  endif()

  _fatbin_locate_toolkit("${call}" "${found}" "${host_compiler}" nvcc root)
  set(identity "${root}/bin/nvcc")
  _fatbin_probe("${call}" "${identity}" "release [0-9]+\\.[0-9]+" version "${nvcc}" --version)
  string(REPLACE "release " "" version "${version}")
  if(NOT version VERSION_GREATER_EQUAL 12.0)
    _fatbin_fail("${call}" "${nvcc} is not from CUDA 12.0 or newer. Set CUDAToolkit_ROOT to one.")
  endif()
  set(filter "'sm_[0-9]+[af]?'|'c\\+\\+[0-9]+'|--ltoir|--frandom-seed")
  _fatbin_probe("${call}" "${identity}" "${filter}" help "${nvcc}" --help)
  string(REGEX MATCHALL "sm_[0-9]+[af]?" gpus "${help}")
  string(REPLACE "sm_" "" gpus "${gpus}")
  list(SORT gpus COMPARE NATURAL)
  string(REGEX MATCHALL "\\+[0-9]+" standards "${help}")
  string(REPLACE "+" "" standards "${standards}")
  string(REGEX MATCHALL "--[a-z-]+" options "${help}")
  _fatbin_define(
    ${toolkit}
    NVCC "${nvcc}"
    ROOT "${root}"
    VERSION ${version}
    GPUS "${gpus}"
    STANDARDS "${standards}"
    NVCC_OPTIONS "${options}"
  )
endfunction()

function(_fatbin_require_toolkit call toolkit)
  if(NOT toolkit)
    _fatbin_fail(
      "${call}"
      "no CUDA toolkit was found. Install one, and put its nvcc on the PATH"
      "or set CUDAToolkit_ROOT."
    )
  endif()
endfunction()

# _fatbin_toolkit_file(<toolkit> <out> <name>...) looks in the NVIDIA, conda, wheel and Debian
# layouts, and gives nothing if the toolkit has none of these files.
function(_fatbin_toolkit_file toolkit out_path)
  _fatbin_get(${toolkit} NVCC ROOT)
  set(cpu "${CMAKE_HOST_SYSTEM_PROCESSOR}")
  string(REPLACE "aarch64" "sbsa" conda_cpu "${cpu}")
  set(folders ".;bin;bin/x64;nvvm/lib64;nvvm/bin;lib64;lib;lib/x64;lib/${cpu}-linux-gnu;lib/cuda")
  list(APPEND folders targets/${conda_cpu}-linux targets/${conda_cpu}-linux/lib)
  # Debian keeps nvcc in a folder of its own, and the rest beside the wrapper.
  _fatbin_prefix_of("${NVCC}" wrapper_prefix)
  foreach(root IN ITEMS "${ROOT}" "${wrapper_prefix}")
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

function(_fatbin_toolkit_program call toolkit program out_path)
  _fatbin_get(${toolkit}/${program} PATH)
  if(NOT PATH)
    _fatbin_toolkit_file(${toolkit} PATH "bin/${program}" "bin/${program}.exe")
    if(NOT PATH)
      _fatbin_get(${toolkit} ROOT)
      _fatbin_fail(
        "${call}"
        "the toolkit in ${ROOT} has no ${program}. Install all of nvcc's package."
      )
    endif()
    _fatbin_define(${toolkit}/${program} PATH "${PATH}")
  endif()
  set(${out_path} "${PATH}" PARENT_SCOPE)
endfunction()

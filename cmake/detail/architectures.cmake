include_guard(GLOBAL)

function(_fatbin_default_architectures out_spellings)
  foreach(
    choice
    IN
    ITEMS "${FATBIN_ARCHITECTURES}" "${CMAKE_CUDA_ARCHITECTURES}" "$ENV{CUDAARCHS}" all-major
  )
    if(choice)
      set(${out_spellings} "${choice}" PARENT_SCOPE)
      return()
    endif()
  endforeach()
endfunction()

function(_fatbin_native_architectures out_architectures)
  get_property(found GLOBAL PROPERTY _FATBIN_NATIVE_ARCHITECTURES)
  if(NOT found)
    _fatbin_toolkit_program(query __nvcc_device_query)
    execute_process(COMMAND "${query}" OUTPUT_VARIABLE answer RESULT_VARIABLE status ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+" found "${answer}")
    if(NOT status EQUAL 0 OR NOT found)
      _fatbin_fail(
        "the architecture 'native' needs a GPU, but none was found."
        "Name the GPUs that will run the code, as in ARCHITECTURES 80 90, or use all-major."
      )
    endif()
    set_property(GLOBAL PROPERTY _FATBIN_NATIVE_ARCHITECTURES "${found}")
  endif()
  set(${out_architectures} "${found}" PARENT_SCOPE)
endfunction()

# Appends to `real` and `virtual` in the caller's scope.
function(_fatbin_read_architecture spelling)
  if(spelling MATCHES "^all(-major)?$")
    set(plain "${toolkit_architectures}")
    list(FILTER plain EXCLUDE REGEX "[af]$")
    set(major "${plain}")
    list(FILTER major INCLUDE REGEX "0$")
    list(GET plain 0 lowest)
    list(GET major -1 highest)
    list(APPEND virtual ${highest})
    if(spelling STREQUAL "all")
      list(APPEND real ${plain})
    else()
      list(APPEND real ${lowest} ${major})
    endif()
  elseif(spelling STREQUAL "native")
    _fatbin_native_architectures(native)
    list(APPEND real ${native})
  elseif(spelling MATCHES "^([0-9]+[af]?)$")
    list(APPEND real ${spelling})
    list(APPEND virtual ${spelling})
  elseif(spelling MATCHES "^([0-9]+[af]?)-real$" OR spelling MATCHES "^sm_([0-9]+[af]?)$")
    string(REGEX MATCH "[0-9]+[af]?" arch "${spelling}")
    list(APPEND real ${arch})
  elseif(spelling MATCHES "^([0-9]+[af]?)-virtual$" OR spelling MATCHES "^compute_([0-9]+[af]?)$")
    string(REGEX MATCH "[0-9]+[af]?" arch "${spelling}")
    list(APPEND virtual ${arch})
  elseif(spelling MATCHES "^([0-9]+)\\.([0-9][af]?)(\\+PTX)?$")
    list(APPEND real ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
    if(CMAKE_MATCH_3)
      list(APPEND virtual ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
    endif()
  else()
    _fatbin_fail(
      "'${spelling}' is not an architecture. Write it like 90, 90-real, 90-virtual, 90a, 100f,"
      "sm_90, compute_90, 9.0 or 8.6+PTX, or use all, all-major or native."
    )
  endif()
  return(PROPAGATE real virtual)
endfunction()

# Turns any spellings into two sorted lists like "80;90a": for machine code, and for PTX.
function(_fatbin_read_architectures spellings out_real out_virtual)
  set(real "")
  set(virtual "")
  string(REGEX MATCHALL "[^;, ]+" spellings "${spellings}")
  foreach(spelling IN LISTS spellings)
    _fatbin_read_architecture("${spelling}")
  endforeach()
  _fatbin_sort_architectures(${out_real} ${real})
  _fatbin_sort_architectures(${out_virtual} ${virtual})
  return(PROPAGATE ${out_real} ${out_virtual})
endfunction()

function(_fatbin_sort_architectures out_sorted)
  set(sorted "${ARGN}")
  list(REMOVE_DUPLICATES sorted)
  list(SORT sorted COMPARE NATURAL)
  set(${out_sorted} "${sorted}" PARENT_SCOPE)
endfunction()

# Sets `real`, `virtual` and their union `architectures` for the current add_fatbin.
function(_fatbin_select_architectures)
  _fatbin_read_architectures("${arg_ARCHITECTURES}" real virtual)
  if(arg_NO_CUBIN)
    set(real "")
  endif()
  if(arg_NO_PTX)
    set(virtual "")
  endif()
  _fatbin_sort_architectures(architectures ${real} ${virtual})
  if(NOT architectures)
    list(JOIN arg_ARCHITECTURES " " spelled)
    _fatbin_fail(
      "NO_PTX or NO_CUBIN leaves no image of the architectures '${spelled}'."
      "Drop that keyword, or name a plain architecture such as 90, which has both kinds."
    )
  endif()
  foreach(arch IN LISTS architectures arg_PTX_ARCHITECTURE)
    if(NOT arch IN_LIST toolkit_architectures)
      list(JOIN toolkit_architectures ", " known)
      _fatbin_fail(
        "CUDA ${toolkit_version} (${toolkit_nvcc}) lacks the architecture ${arch}."
        "Use another toolkit, or choose from ${known}."
      )
    endif()
  endforeach()
  return(PROPAGATE real virtual architectures)
endfunction()

# The architecture that the front end compiles for, to serve `arch`.
function(_fatbin_front_end_architecture arch out_arch)
  if(NOT arg_PTX_ARCHITECTURE OR arch MATCHES "[af]$")
    set(${out_arch} ${arch} PARENT_SCOPE)
  elseif(arg_PTX_ARCHITECTURE MATCHES "[af]$" OR arch LESS arg_PTX_ARCHITECTURE)
    _fatbin_fail(
      "PTX for ${arg_PTX_ARCHITECTURE} cannot be assembled for ${arch}."
      "Set PTX_ARCHITECTURE to the lowest of ARCHITECTURES, without a suffix."
    )
  else()
    set(${out_arch} ${arg_PTX_ARCHITECTURE} PARENT_SCOPE)
  endif()
endfunction()

# Writes arch_list.h with the value that __CUDA_ARCH_LIST__ has in a single run of nvcc. It is a
# file, not an option, so that a change of it concerns only the sources that read it.
function(_fatbin_write_arch_list)
  set(numbers "")
  foreach(arch IN LISTS architectures)
    _fatbin_front_end_architecture(${arch} compiled)
    string(REGEX REPLACE "^([0-9]+)[af]?$" "\\10" number "${compiled}")
    list(APPEND numbers ${number})
  endforeach()
  _fatbin_sort_architectures(numbers ${numbers})
  list(JOIN numbers "," ARCH_LIST)
  _fatbin_expand_configs("${work}" folders)
  foreach(folder IN LISTS folders)
    _fatbin_configure_template(arch_list.h.in "${folder}/fatbin_arch_list.h")
  endforeach()
endfunction()

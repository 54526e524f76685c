include_guard(GLOBAL)

# Gives OFF if the project chooses its GPUs in the compiler's flags.
function(_fatbin_default_architectures out_spellings)
  set(spellings all-major)
  if(FATBIN_ARCHITECTURES)
    set(spellings "${FATBIN_ARCHITECTURES}")
  elseif(CMAKE_CUDA_ARCHITECTURES)
    set(spellings "${CMAKE_CUDA_ARCHITECTURES}")
  elseif(DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT CMAKE_CUDA_ARCHITECTURES STREQUAL "")
    set(spellings OFF)
  elseif(DEFINED ENV{CUDAARCHS})
    if(NOT "$ENV{CUDAARCHS}" STREQUAL "")
      set(spellings "$ENV{CUDAARCHS}")
    endif()
  endif()
  set(${out_spellings} "${spellings}" PARENT_SCOPE)
endfunction()

# The spellings for the GPUs that nvcc's options choose. 86-from-80 is machine code for sm_86 from
# the PTX for compute_80.
function(_fatbin_architectures_in_options call options out_spellings)
  set(gpu "[0-9]+[af]?")
  string(REGEX REPLACE "\\$<COMMA>" "," text "${options}")
  string(REGEX REPLACE "[]\"'\\[]" "" text "${text}")
  string(REGEX REPLACE "[; ]+" " " text " ${text}")
  string(REGEX MATCHALL "--(cuda-gpu|offload)-arch=[a-z0-9_,]+" of_clang "${text}")
  string(REGEX REPLACE ";?--[a-z-]+=|," " ARCH=" of_clang "${of_clang}")
  string(APPEND text "${of_clang}")
  string(REGEX REPLACE "[ :,](-arch|--gpu-architecture)[ =]" " ARCH=" text "${text}")
  string(REGEX REPLACE "[ :](-code|--gpu-code)[ =]" " CODE=" text "${text}")
  string(REGEX REPLACE "code=([a-z0-9_,]+),(arch=compute_${gpu})" "\\2,code=\\1" text "${text}")
  string(REGEX MATCHALL "arch=compute_${gpu},code=[a-z0-9_,]+" choices "${text}")
  # Each may be for another configuration or source, so all count.
  string(REGEX MATCHALL "ARCH=[a-z0-9_-]+" architectures "${text}")
  set(spellings "")
  foreach(architecture IN LISTS architectures)
    if(architecture MATCHES "=(compute_${gpu})")
      set(arch ${CMAKE_MATCH_1})
      set(code ${arch})
      if(text MATCHES "CODE=([a-z0-9_,]+)")
        set(code ${CMAKE_MATCH_1})
      endif()
      list(APPEND choices "arch=${arch},code=${code}")
    elseif(architecture MATCHES "=(sm_)?(${gpu}|all-major|all|native)")
      list(APPEND spellings ${CMAKE_MATCH_2})
    endif()
  endforeach()
  foreach(choice IN LISTS choices)
    string(REGEX MATCHALL "[a-z]+_${gpu}" codes "${choice}")
    list(POP_FRONT codes from)
    string(REPLACE "compute_" "" from "${from}")
    foreach(code IN LISTS codes)
      if(code MATCHES "^lto_")
        _fatbin_fail("${call}" "the flags ask for ${code}. Use LTO and ARCHITECTURES instead.")
      endif()
      string(REGEX REPLACE "^sm_(.*)" "\\1-from-${from}" spelling "${code}")
      list(APPEND spellings ${spelling})
    endforeach()
  endforeach()
  set(${out_spellings} "${spellings}" PARENT_SCOPE)
endfunction()

# Where options choose the GPUs, those that were not known at the end of the folder come too late.
function(_fatbin_refuse_late_architectures name options)
  _fatbin_get(${name} CALL SPELLINGS OPTIONS_CHOOSE_GPUS)
  if(NOT OPTIONS_CHOOSE_GPUS)
    return()
  endif()
  _fatbin_architectures_in_options("${CALL}" "${options}" late)
  list(REMOVE_ITEM late ${SPELLINGS})
  if(late MATCHES "[0-9]+[af]?|all-major|all|native")
    _fatbin_fail(
      "${CALL}"
      "the options of a library or a later folder ask for the architecture ${CMAKE_MATCH_0}."
      "Name every GPU in ARCHITECTURES, or in the flags of this folder."
    )
  endif()
endfunction()

function(_fatbin_native_architectures call toolkit out_architectures)
  _fatbin_get(${toolkit} NATIVE)
  if(NOT NATIVE)
    _fatbin_toolkit_program("${call}" ${toolkit} __nvcc_device_query query)
    execute_process(COMMAND "${query}" OUTPUT_VARIABLE answer RESULT_VARIABLE status ERROR_QUIET)
    string(REGEX MATCHALL "[0-9]+" NATIVE "${answer}")
    if(NOT status EQUAL 0 OR NOT NATIVE)
      _fatbin_fail(
        "${call}"
        "the architecture 'native' needs a GPU, but none was found."
        "Name the GPUs that will run the code, as in ARCHITECTURES 80 90, or use all-major."
      )
    endif()
    _fatbin_define(${toolkit} NATIVE "${NATIVE}")
  endif()
  set(${out_architectures} "${NATIVE}" PARENT_SCOPE)
endfunction()

# Gives a list in the spellings that are read here. The tool reads all others, such as `RTX 4090`.
function(_fatbin_respell_architectures call spellings out_spellings)
  set(gpu "[1-9][0-9][0-9]?[af]?")
  set(
    plain
    "${gpu}(-real|-virtual|-from-${gpu})?|(sm|compute)_${gpu}|[1-9][0-9]?\\.[0-9][af]?(\\+PTX)?"
  )
  string(REGEX MATCHALL "[^;, ]+" words "${spellings}")
  set(others "${words}")
  list(FILTER others EXCLUDE REGEX "^(${plain}|all|all-major|native)$")
  if(NOT others STREQUAL "")
    set(others "${words}")
    list(FILTER others EXCLUDE REGEX "^(all|all-major|native)$|-from-")
    list(FILTER words INCLUDE REGEX "^(all|all-major|native)$|-from-")
    list(JOIN others " " others)
    _fatbin_tool("${call}" tool)
    if(TARGET "${tool}")
      _fatbin_fail(
        "${call}"
        "'${others}' can be read only by a fatbin program that is built already."
        "Write architectures like 90, 90-real, 90a, sm_90 or 8.6+PTX, or set FATBIN_EXECUTABLE."
      )
    endif()
    execute_process(
      COMMAND "${tool}" step gpus -- "${others}"
      OUTPUT_VARIABLE respelled
      ERROR_VARIABLE complaint
    )
    if(complaint MATCHES "error: ([^\n]*)")
      _fatbin_fail("${call}" "${CMAKE_MATCH_1}.")
    endif()
    list(APPEND words ${respelled})
  endif()
  set(${out_spellings} "${words}" PARENT_SCOPE)
endfunction()

# Turns any spellings into two sorted lists like "80;90a": for machine code, and for PTX.
function(
  _fatbin_read_architectures
  call
  toolkit
  spellings
  out_real
  out_virtual
)
  set(real "")
  set(virtual "")
  set(gpu "[0-9]+[af]?")
  _fatbin_respell_architectures("${call}" "${spellings}" spellings)
  foreach(spelling IN LISTS spellings)
    if(spelling MATCHES "^${gpu}$")
      list(APPEND real ${spelling})
      list(APPEND virtual ${spelling})
    elseif(spelling MATCHES "^(${gpu}-real|sm_${gpu}|${gpu}-from-${gpu})$")
      string(REGEX MATCH "${gpu}" arch "${spelling}")
      list(APPEND real ${arch})
    elseif(spelling MATCHES "^(${gpu}-virtual|compute_${gpu})$")
      string(REGEX MATCH "${gpu}" arch "${spelling}")
      list(APPEND virtual ${arch})
    elseif(spelling MATCHES "^([0-9]+)\\.([0-9][af]?)(\\+PTX)?$")
      list(APPEND real ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
      if(CMAKE_MATCH_3)
        list(APPEND virtual ${CMAKE_MATCH_1}${CMAKE_MATCH_2})
      endif()
    elseif(spelling MATCHES "^all(-major)?$")
      _fatbin_require_toolkit("${call}" "${toolkit}")
      _fatbin_get(${toolkit} GPUS)
      list(FILTER GPUS EXCLUDE REGEX "[af]$")
      set(major "${GPUS}")
      list(FILTER major INCLUDE REGEX "0$")
      list(GET GPUS 0 lowest)
      list(GET major -1 highest)
      list(APPEND virtual ${highest})
      list(APPEND real ${lowest} ${major})
      if(spelling STREQUAL "all")
        list(APPEND real ${GPUS})
      endif()
    elseif(spelling STREQUAL "native")
      _fatbin_require_toolkit("${call}" "${toolkit}")
      _fatbin_native_architectures("${call}" ${toolkit} native)
      list(APPEND real ${native})
    endif()
  endforeach()
  _fatbin_sort_architectures(real ${real})
  _fatbin_sort_architectures(virtual ${virtual})
  set(${out_real} "${real}" PARENT_SCOPE)
  set(${out_virtual} "${virtual}" PARENT_SCOPE)
endfunction()

# The keyword GPUS, as the value of the tool's --gpu. A toolkit is needed only for all and native.
function(_fatbin_read_gpus call toolkit spellings out_gpus)
  string(REPLACE "\\;" ";" spellings "${spellings}")
  if(spellings MATCHES "all|native" AND NOT toolkit)
    _fatbin_find_toolkit("${call}" "" toolkit)
  endif()
  _fatbin_read_architectures("${call}" "${toolkit}" "${spellings}" real virtual)
  _fatbin_sort_architectures(gpus ${real} ${virtual})
  list(JOIN gpus "," gpus)
  set(${out_gpus} "${gpus}" PARENT_SCOPE)
endfunction()

function(_fatbin_sort_architectures out_sorted)
  set(sorted "${ARGN}")
  list(REMOVE_DUPLICATES sorted)
  list(SORT sorted COMPARE NATURAL)
  set(${out_sorted} "${sorted}" PARENT_SCOPE)
endfunction()

# The architectures that a fatbin has with these spellings. It shows them in FATBIN_ARCHITECTURES.
function(_fatbin_select_architectures name spellings out_real out_virtual)
  _fatbin_get(${name} CALL TOOLKIT NO_CUBIN NO_PTX PTX_ARCHITECTURE SUPPORTED_ARCHITECTURES)
  _fatbin_require_toolkit("${CALL}" "${TOOLKIT}")
  _fatbin_read_architectures("${CALL}" ${TOOLKIT} "${spellings}" real virtual)
  if(NOT SUPPORTED_ARCHITECTURES STREQUAL "")
    _fatbin_read_architecture_patterns("${CALL}" "${SUPPORTED_ARCHITECTURES}" patterns)
    _fatbin_keep_supported("${patterns}" "${real}" "${virtual}" real virtual)
    # The property CUDA_ARCHITECTURES may still name others.
    if(NOT real AND NOT virtual)
      set(${out_real} "" PARENT_SCOPE)
      set(${out_virtual} "" PARENT_SCOPE)
      return()
    endif()
  endif()
  if(NO_CUBIN)
    set(real "")
  endif()
  if(NO_PTX)
    set(virtual "")
  endif()
  _fatbin_sort_architectures(architectures ${real} ${virtual})
  if(NOT architectures)
    list(JOIN spellings " " spelled)
    _fatbin_fail(
      "${CALL}"
      "NO_PTX or NO_CUBIN leaves no image of the architectures '${spelled}'."
      "Drop that keyword, or name a plain architecture such as 90, which has both kinds."
    )
  endif()
  _fatbin_get(${name} IMAGE)
  if(NOT IMAGE STREQUAL "")
    _fatbin_image_architecture(${name} "${architectures}" real virtual)
    set(architectures ${real} ${virtual})
  endif()
  _fatbin_get(${TOOLKIT} GPUS VERSION NVCC)
  foreach(arch IN LISTS architectures PTX_ARCHITECTURE)
    if(NOT arch IN_LIST GPUS)
      list(JOIN GPUS ", " known)
      _fatbin_fail(
        "${CALL}"
        "CUDA ${VERSION} (${NVCC}) lacks the architecture ${arch}."
        "Use another toolkit, or choose from ${known}."
      )
    endif()
  endforeach()
  set_property(TARGET ${name} PROPERTY FATBIN_ARCHITECTURES "${architectures}")
  set(${out_real} "${real}" PARENT_SCOPE)
  set(${out_virtual} "${virtual}" PARENT_SCOPE)
endfunction()

# The architecture whose PTX the keyword or the flags ask `arch` to be assembled from.
function(_fatbin_ptx_architecture name arch out_arch)
  _fatbin_get(${name} CALL PTX_ARCHITECTURE SPELLINGS)
  set(from "")
  if(NOT PTX_ARCHITECTURE OR arch MATCHES "[af]$")
    set(from ${arch})
    if(SPELLINGS MATCHES "(^|;)${arch}-from-([^;]+)")
      set(from ${CMAKE_MATCH_2})
    endif()
  elseif(NOT PTX_ARCHITECTURE MATCHES "[af]")
    foreach(entry IN LISTS PTX_ARCHITECTURE)
      if(entry LESS_EQUAL arch AND entry GREATER "0${from}")
        set(from ${entry})
      endif()
    endforeach()
  endif()
  if(NOT from)
    list(JOIN PTX_ARCHITECTURE " or " entries)
    _fatbin_fail(
      "${CALL}"
      "PTX for ${entries} cannot be assembled for ${arch}."
      "Start PTX_ARCHITECTURE with the lowest of ARCHITECTURES, and give no entry a suffix."
    )
  endif()
  set(${out_arch} ${from} PARENT_SCOPE)
endfunction()

# For each of `architectures`, the one that the front end compiles for. Two share a pass only if they
# have the same additions.
function(_fatbin_front_end_architectures name architectures out_architectures)
  _fatbin_get(${name} PTX_ARCHITECTURE SPELLINGS ADDITIONS ASKED_VIRTUAL)
  set(${out_architectures} "${architectures}" PARENT_SCOPE)
  if(NOT PTX_ARCHITECTURE AND NOT SPELLINGS MATCHES "-from-")
    return()
  endif()
  set(compiled "")
  foreach(arch IN LISTS architectures)
    _fatbin_ptx_architecture(${name} ${arch} from)
    if(ADDITIONS)
      _fatbin_additions_for(${name} ${arch} own)
      # The driver takes the newest PTX, so one that lies between would be run in place of this.
      set(rivals ${from})
      foreach(other IN LISTS ASKED_VIRTUAL)
        string(REGEX MATCH "^[0-9]+" number ${other})
        if(arch IN_LIST ASKED_VIRTUAL AND number GREATER_EQUAL from AND number LESS arch)
          list(APPEND rivals ${other})
        endif()
      endforeach()
      list(FILTER rivals EXCLUDE REGEX "a$")
      foreach(rival IN LISTS rivals)
        _fatbin_additions_for(${name} ${rival} theirs)
        if(NOT own STREQUAL theirs)
          set(from ${arch})
        endif()
      endforeach()
    endif()
    list(APPEND compiled ${from})
  endforeach()
  set(${out_architectures} "${compiled}" PARENT_SCOPE)
endfunction()

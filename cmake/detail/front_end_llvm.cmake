include_guard(GLOBAL)

include("${CMAKE_CURRENT_LIST_DIR}/llvm.cmake")

_fatbin_register_front_end(llvm .ll .bc)

function(_fatbin_prepare_llvm)
  _fatbin_refuse("llc cannot write the LTO IR that nvlink reads." LTO)
  if("${arg_OPT_OPTIONS}" MATCHES "passes=[^;]*nvvm-reflect")
    _fatbin_fail(
      "LLVM's releases disagree on how nvvm-reflect is named in -passes."
      "Leave it out; default<O3> and llc both run it."
    )
  endif()
  if("${arg_OPT_OPTIONS};${arg_LLC_OPTIONS}" MATCHES "-mcpu")
    _fatbin_fail("-mcpu cannot be among the options. Choose GPUs with ARCHITECTURES.")
  endif()

  _fatbin_find_llvm_tool(llc llc)
  _fatbin_find_llvm_tool(opt opt)
  _fatbin_find_llvm_tool(llvm_link llvm-link)
  _fatbin_probe(llc_gpus "sm_[0-9]+[af]?" "${llc}" -march=nvptx64 -mcpu=help)
  if(NOT llc_gpus)
    _fatbin_fail("${llc} was built without the NVPTX target. Set LLVM_ROOT to another LLVM.")
  endif()
  string(REPLACE "sm_" "" llc_gpus "${llc_gpus}")
  list(SORT llc_gpus COMPARE NATURAL)

  if(arg_LIBDEVICE)
    _fatbin_resolve_input("${arg_LIBDEVICE}" libdevice)
    _fatbin_require_input("${arg_LIBDEVICE}" "${libdevice}")
  else()
    set(below_root nvvm/libdevice/libdevice.10.bc)
    _fatbin_toolkit_file(libdevice ${below_root})
    if(NOT libdevice AND EXISTS "$ENV{CUDA_HOME}/${below_root}")
      set(libdevice "$ENV{CUDA_HOME}/${below_root}")
    elseif(NOT libdevice)
      _fatbin_fail("${below_root} is neither in ${toolkit_root} nor in CUDA_HOME. Set LIBDEVICE.")
    endif()
  endif()
  return(
    PROPAGATE llc opt llvm_link llc_gpus libdevice
  )
endfunction()

# llc only warns about a GPU that it does not know, and then writes PTX that ptxas refuses. PTX for
# an older GPU assembles for the newer one.
function(_fatbin_llc_gpu arch out_gpu)
  string(REGEX MATCH "^[0-9]+" number "${arch}")
  set(best "")
  foreach(gpu IN LISTS llc_gpus)
    if(gpu STREQUAL arch OR (gpu MATCHES "^[0-9]+$" AND gpu LESS_EQUAL number))
      set(best ${gpu})
    endif()
  endforeach()
  set(${out_gpu} sm_${best} PARENT_SCOPE)
endfunction()

function(_fatbin_compile_llvm source stem arch out_image)
  cmake_path(GET source FILENAME file_name)
  set(linked "${stem}.linked.ll")
  get_source_file_property(has_rule "${work}/${linked}" _FATBIN_HAS_RULE)
  if(NOT has_rule)
    set_source_files_properties("${work}/${linked}" PROPERTIES _FATBIN_HAS_RULE TRUE)
    _fatbin_keyword_list(LLVM_LINK_OPTIONS options)
    set(modules "${arg_LLVM_LINK_OPTIONS}")
    list(FILTER modules INCLUDE REGEX "\\.(ll|bc)$")
    list(TRANSFORM modules REPLACE "^--?[a-z-]+=" "")
    _fatbin_add_step(
      llvm-link
      "${linked}"
      "linking ${file_name} with libdevice"
      COMMAND
        "${source}"
        "--program=${llvm_link}"
        "--libdevice=${libdevice}"
        "--options=${options}"
        "${compile_options}"
      DEPENDS "${source}" ${modules} "${libdevice}" "${llvm_link}"
    )
  endif()

  # opt needs the GPU too, or it folds __nvvm_reflect("__CUDA_ARCH") wrongly.
  _fatbin_llc_gpu(${arch} gpu)
  set(for_opt --options=-mcpu=${gpu})
  # LLVM 14 would write a folder into each .file directive, which ptxas refuses.
  set(for_llc --options=-march=nvptx64 --options=-mcpu=${gpu} --options=-dwarf-directory=false)
  set(level 3)
  if(arg_DEBUG)
    set(level 0)
  endif()
  if(NOT "${arg_OPT_OPTIONS}" MATCHES "-passes|(^|[;:])-O[0-3sz]")
    list(APPEND for_opt "--options=-passes=default<O${level}>")
  endif()
  if(arg_DEBUG AND NOT "${arg_LLC_OPTIONS}" MATCHES "(^|[;:])-O")
    list(APPEND for_llc --options=-O0)
  endif()

  set(optimised "${stem}.${arch}.bc")
  _fatbin_keyword_list(OPT_OPTIONS options)
  _fatbin_add_step(
    llvm
    "${optimised}"
    "optimising ${file_name} for compute_${arch}"
    COMMAND "${linked}" "--program=${opt}" ${for_opt} "--options=${options}"
    DEPENDS "${work}/${linked}" "${opt}"
  )
  set(image "${stem}.${arch}.ptx")
  _fatbin_keyword_list(LLC_OPTIONS options)
  _fatbin_add_step(
    llvm
    "${image}"
    "compiling ${file_name} for compute_${arch}"
    COMMAND "${optimised}" "--program=${llc}" ${for_llc} "--options=${options}" "${compile_options}"
    DEPENDS "${work}/${optimised}" "${llc}"
  )
  set(${out_image} "${image}" PARENT_SCOPE)
endfunction()

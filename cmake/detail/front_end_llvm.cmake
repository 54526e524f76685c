include_guard(GLOBAL)

_fatbin_register_front_end(
  llvm
  EXTENSIONS .ll .bc
  VALUES LIBDEVICE
  LISTS LLVM_LINK_OPTIONS OPT_OPTIONS LLC_OPTIONS
  VARIABLES FATBIN_LLC
)

function(_fatbin_find_libdevice name out_libdevice)
  _fatbin_get(${name} CALL TOOLKIT LIBDEVICE)
  set(below_root nvvm/libdevice/libdevice.10.bc)
  if(LIBDEVICE)
    _fatbin_resolve_input("${CALL}" "${LIBDEVICE}" libdevice)
  else()
    _fatbin_toolkit_file(${TOOLKIT} libdevice ${below_root})
  endif()
  if(NOT libdevice)
    _fatbin_variables(home ENV{CUDA_HOME})
    set(libdevice "${home}/${below_root}")
    if(NOT EXISTS "${libdevice}")
      _fatbin_get(${TOOLKIT} ROOT)
      _fatbin_fail("${CALL}" "${below_root} is neither in ${ROOT} nor in CUDA_HOME. Set LIBDEVICE.")
    endif()
  endif()
  set(${out_libdevice} "${libdevice}" PARENT_SCOPE)
endfunction()

function(_fatbin_prepare_llvm name)
  _fatbin_get(${name} CALL OPT_OPTIONS LLC_OPTIONS FATBIN_LLC)
  _fatbin_refuse(${name} "llc cannot write the LTO IR that nvlink reads." LTO)
  if(OPT_OPTIONS MATCHES "passes=[^;]*nvvm-reflect")
    _fatbin_fail(
      "${CALL}"
      "LLVM's releases disagree on how nvvm-reflect is named in -passes."
      "Leave it out; default<O3> and llc both run it."
    )
  endif()
  if("${OPT_OPTIONS};${LLC_OPTIONS}" MATCHES "-mcpu")
    _fatbin_fail("${CALL}" "-mcpu cannot be among the options. Choose GPUs with ARCHITECTURES.")
  endif()

  set(found "${FATBIN_LLC}")
  unset(FATBIN_LLC)
  if(NOT found OR found STREQUAL "$CACHE{FATBIN_LLC}")
    _fatbin_find_llc(found)
  endif()
  _fatbin_llvm_tool("${CALL}" "${found}" llc llc)
  _fatbin_llvm_tool("${CALL}" "${found}" opt opt)
  _fatbin_llvm_tool("${CALL}" "${found}" llvm-link llvm_link)
  _fatbin_probe("${CALL}" "${llc}" "sm_[0-9]+[af]?" gpus "${llc}" -march=nvptx64 -mcpu=help)
  if(NOT gpus)
    _fatbin_fail(
      "${CALL}"
      "${llc} was built without the NVPTX target. Set LLVM_ROOT to another LLVM."
    )
  endif()
  string(REPLACE "sm_" "" gpus "${gpus}")
  list(SORT gpus COMPARE NATURAL)
  _fatbin_find_libdevice(${name} libdevice)
  _fatbin_define(
    ${name}/llvm
    LLC "${llc}"
    OPT "${opt}"
    LLVM_LINK "${llvm_link}"
    GPUS "${gpus}"
    LIBDEVICE "${libdevice}"
  )
endfunction()

# llc only warns about a GPU that it does not know, and then writes PTX that ptxas refuses. PTX for
# an older GPU assembles for the newer one.
function(_fatbin_llc_gpu known arch out_gpu)
  string(REGEX MATCH "^[0-9]+" number "${arch}")
  set(best "")
  foreach(gpu IN LISTS known)
    if(gpu STREQUAL arch OR (gpu MATCHES "^[0-9]+$" AND gpu LESS_EQUAL number))
      set(best ${gpu})
    endif()
  endforeach()
  set(${out_gpu} sm_${best} PARENT_SCOPE)
endfunction()

# All architectures of a source share this rule.
function(_fatbin_link_libdevice unit out_linked)
  _fatbin_get(${unit} MODULE NAME SOURCE LAYERS)
  _fatbin_get(${SOURCE} FILE STEM PREREQUISITES)
  _fatbin_get(${MODULE} PART)
  set(${out_linked} "${STEM}${PART}.linked.ll" PARENT_SCOPE)
  _fatbin_count(${MODULE}/${STEM}/libdevice uses)
  if(uses GREATER 1)
    return()
  endif()
  _fatbin_get(${NAME}/llvm LLVM_LINK LIBDEVICE)
  _fatbin_get(${NAME} LLVM_LINK_OPTIONS)
  set(modules "${LLVM_LINK_OPTIONS}")
  list(FILTER modules INCLUDE REGEX "\\.(ll|bc)$")
  list(TRANSFORM modules REPLACE "^--?[a-z-]+=" "")
  _fatbin_keyword_word(${NAME} LLVM_LINK_OPTIONS options options)
  cmake_path(GET FILE FILENAME file_name)
  _fatbin_add_step(
    ${MODULE}
    llvm-link
    "${STEM}${PART}.linked.ll"
    "linking ${file_name} with libdevice"
    LAYERS ${LAYERS}
    COMMAND "${FILE}" "--program=${LLVM_LINK}" "--libdevice=${LIBDEVICE}" ${options}
    DEPENDS "${FILE}" ${modules} "${LIBDEVICE}" "${LLVM_LINK}" ${PREREQUISITES}
  )
endfunction()

function(_fatbin_compile_llvm unit out_portable out_machine)
  _fatbin_get(${unit} MODULE NAME SOURCE ARCH LAYERS)
  _fatbin_get(${SOURCE} FILE STEM)
  _fatbin_get(${NAME} DEBUG OPT_OPTIONS LLC_OPTIONS)
  _fatbin_get(${NAME}/llvm OPT LLC GPUS)
  cmake_path(GET FILE FILENAME file_name)
  _fatbin_link_libdevice(${unit} linked)

  # opt needs the GPU too, or it folds __nvvm_reflect("__CUDA_ARCH") wrongly.
  _fatbin_llc_gpu("${GPUS}" ${ARCH} gpu)
  set(for_opt --options=-mcpu=${gpu})
  # LLVM 14 would write a folder into each .file directive, which ptxas refuses.
  set(for_llc --options=-march=nvptx64 --options=-mcpu=${gpu} --options=-dwarf-directory=false)
  set(level 3)
  if(DEBUG)
    set(level 0)
  endif()
  if(NOT OPT_OPTIONS MATCHES "-passes|(^|[;:])-O[0-3sz]")
    list(APPEND for_opt "--options=-passes=default<O${level}>")
  endif()
  if(DEBUG AND NOT LLC_OPTIONS MATCHES "(^|[;:])-O")
    list(APPEND for_llc --options=-O0)
  endif()

  set(optimised "${STEM}.${ARCH}.bc")
  _fatbin_keyword_word(${NAME} OPT_OPTIONS options options)
  _fatbin_add_step(
    ${MODULE}
    opt
    "${optimised}"
    "optimising ${file_name} for compute_${ARCH}"
    COMMAND "${linked}" "--program=${OPT}" ${for_opt} ${options}
    DEPENDS "${linked}" "${OPT}"
  )
  set(image "${STEM}.${ARCH}.ptx")
  _fatbin_keyword_word(${NAME} LLC_OPTIONS options options)
  _fatbin_add_step(
    ${MODULE}
    llc
    "${image}"
    "compiling ${file_name} for compute_${ARCH}"
    LAYERS ${LAYERS}
    COMMAND "${optimised}" "--program=${LLC}" ${for_llc} ${options}
    DEPENDS "${optimised}" "${LLC}"
  )
  set(${out_portable} "${image}" PARENT_SCOPE)
  set(${out_machine} "" PARENT_SCOPE)
endfunction()

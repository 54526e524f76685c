include_guard(GLOBAL)

# Decides what a fatbin is made of, and adds no rule.
#
# A module is what one rule packs. Most fatbins are one module. Architectures that differ in their
# additions are modules of their own, which are then merged. A module is a record with these fields:
#   NAME, SHAPE, SOURCE_RECORDS, ADDITIONS, LAYERS, UNITS, OUTPUT, INCLUDE_FILE
#   GPUS, REAL, VIRTUAL, COMPILED  its part of the fatbin's architectures
#   PART                           what sets its files apart from those of the fatbin's other modules
#
# A unit is one run of a front end, a record with these fields:
#   MODULE, NAME  the module and the fatbin that it belongs to
#   SOURCE        the record of its source
#   ARCH          the architecture that the front end compiles for
#   SERVED        the architectures of the fatbin that it stands for
#   ASSEMBLED     those of them that get machine code
#   LAYERS        its definitions and options; see options.cmake
#   KERNELS       the templates that it instantiates

# Gives those of `virtual` for which a link can give PTX.
function(_fatbin_ptx_after_link name real virtual out_virtual)
  _fatbin_get(${name} CALL LTO DEVICE_RUNTIME)
  if(virtual AND (DEVICE_RUNTIME OR NOT LTO))
    list(JOIN virtual ", " asked)
    set(cause "nvlink gives only machine code")
    set(choice "Add LTO to keep the PTX, or NO_PTX to accept this.")
    if(DEVICE_RUNTIME)
      set(cause "the driver cannot link PTX with CUDA::cudadevrt")
      set(choice "Name every GPU in ARCHITECTURES, and add NO_PTX.")
    endif()
    if(NOT real)
      _fatbin_fail("${CALL}" "no image is left, since ${cause}. ${choice}")
    endif()
    set(loss "the PTX for ${asked} is not in this fatbin, and newer GPUs cannot run it")
    _fatbin_may_merge(${name} may_merge)
    if(may_merge)
      _fatbin_define(${name} LINK_WARNING "${cause}, so ${loss}. ${choice}")
    else()
      _fatbin_warn("${CALL}" "${cause}, so ${loss}. ${choice}")
    endif()
    set(virtual "")
  endif()
  set(${out_virtual} "${virtual}" PARENT_SCOPE)
endfunction()

# Defines REAL and VIRTUAL, their union GPUS, for each of those the front end's in COMPILED, and the
# value that __CUDA_ARCH_LIST__ would have in a single run of nvcc.
function(_fatbin_plan_architectures name shape)
  _fatbin_get(${name} SPELLINGS ASKED_REAL ASKED_VIRTUAL FRONT_ENDS LIBRARIES)
  set(real "${ASKED_REAL}")
  set(virtual "${ASKED_VIRTUAL}")
  if(NOT real AND NOT virtual)
    _fatbin_select_architectures(${name} "${SPELLINGS}" real virtual)
  endif()
  _fatbin_sort_architectures(gpus ${real} ${virtual})
  if(NOT gpus)
    _fatbin_get(${name} CALL SUPPORTED_ARCHITECTURES)
    string(REPLACE ";" " " text "${SPELLINGS}', and it supports only '${SUPPORTED_ARCHITECTURES}")
    _fatbin_fail(
      "${CALL}"
      "nothing is left to build, since the architectures are '${text}'."
      "To leave this fatbin out, ask fatbin_supported_architectures first."
    )
  endif()
  foreach(library IN LISTS LIBRARIES)
    _fatbin_check_device_library(${name} ${library} "${gpus}")
  endforeach()
  _fatbin_front_end_architectures(${name} "${gpus}" numbers)
  list(TRANSFORM numbers REPLACE "^([0-9]+)[af]?$" "\\10")
  _fatbin_sort_architectures(numbers ${numbers})
  list(JOIN numbers "," arch_list)

  foreach(front_end IN LISTS FRONT_ENDS)
    cmake_language(CALL _fatbin_prepare_${front_end} ${name})
    if(COMMAND _fatbin_architectures_${front_end})
      cmake_language(CALL _fatbin_architectures_${front_end} ${name} "${real}" real)
    endif()
  endforeach()
  if(shape STREQUAL "linked")
    _fatbin_ptx_after_link(${name} "${real}" "${virtual}" virtual)
  endif()
  _fatbin_sort_architectures(gpus ${real} ${virtual})
  _fatbin_front_end_architectures(${name} "${gpus}" compiled)
  _fatbin_define(
    ${name}
    REAL "${real}"
    VIRTUAL "${virtual}"
    GPUS "${gpus}"
    COMPILED "${compiled}"
    ARCH_LIST "${arch_list}"
  )
endfunction()

# The KERNELS that a module looks up in `source`. Those of a call belong to that call's first CUDA
# source, or else to the module's.
function(_fatbin_kernels_of module source out_kernels)
  _fatbin_get(${module} NAME ADDITIONS SOURCE_RECORDS)
  _fatbin_get(${NAME} COMPILER)
  set(all "${SOURCE_RECORDS}")
  set(kernels "")
  foreach(owner IN LISTS NAME ADDITIONS)
    _fatbin_get(${owner} CALL KERNELS SOURCE_RECORDS)
    if(KERNELS STREQUAL "")
      continue()
    endif()
    set(first "")
    foreach(candidate IN LISTS SOURCE_RECORDS all)
      _fatbin_get(${candidate} FRONT_END)
      if(NOT first AND candidate IN_LIST all AND FRONT_END STREQUAL COMPILER)
        set(first ${candidate})
      endif()
    endforeach()
    if(NOT first)
      _fatbin_fail("${CALL}" "KERNELS needs a source in CUDA C++ for each architecture.")
    elseif(first STREQUAL source)
      list(APPEND kernels "${KERNELS}")
    endif()
  endforeach()
  set(${out_kernels} "${kernels}" PARENT_SCOPE)
endfunction()

function(_fatbin_plan_units module)
  _fatbin_get(${module} NAME SOURCE_RECORDS LAYERS REAL GPUS COMPILED)
  _fatbin_get(${NAME} CALL LTO)
  set(passes "${COMPILED}")
  list(REMOVE_DUPLICATES passes)
  set(units "")
  foreach(source IN LISTS SOURCE_RECORDS)
    _fatbin_get(${source} FILE STEM FRONT_END LAYER)
    _fatbin_kernels_of(${module} ${source} kernels)
    if(FILE MATCHES "\\.ltoir$" AND NOT LTO)
      _fatbin_fail("${CALL}" "'${FILE}' is LTO IR. Add the keyword LTO.")
    elseif(NOT FRONT_END)
      continue()
    endif()
    foreach(pass IN LISTS passes)
      set(served "")
      set(assembled "")
      foreach(gpu compiled IN ZIP_LISTS GPUS COMPILED)
        if(compiled STREQUAL pass)
          list(APPEND served ${gpu})
          if(gpu IN_LIST REAL)
            list(APPEND assembled ${gpu})
          endif()
        endif()
      endforeach()
      set(unit ${module}/${STEM}.${pass})
      _fatbin_define(
        ${unit}
        MODULE ${module}
        NAME ${NAME}
        SOURCE ${source}
        ARCH ${pass}
        SERVED "${served}"
        ASSEMBLED "${assembled}"
        LAYERS "${LAYERS};${LAYER}"
        KERNELS "${kernels}"
      )
      list(APPEND units ${unit})
    endforeach()
  endforeach()
  _fatbin_define(${module} UNITS "${units}")
endfunction()

# Defines the folder WORK in which the rules of a fatbin run, and the folder SHARED with the files that
# CMake writes for them. They differ if there are variants, and UP then leads from one to the other.
# LABEL names the fatbin or variant, and RESULT is its file.
function(_fatbin_plan_places name)
  _fatbin_get(${name} VARIANT_KEYS)
  _fatbin_get_target(${name} FATBIN_FILE)
  _fatbin_config_folder(config)
  set(shared "${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin.dir${config}")
  _fatbin_define(${name} SHARED "${shared}")
  if(VARIANT_KEYS STREQUAL "")
    _fatbin_define(${name} WORK "${shared}" LABEL ${name} RESULT "${FATBIN_FILE}")
  else()
    _fatbin_variant_files(${name} "${FATBIN_FILE}" result files)
    _fatbin_define(${name} WORK "${shared}/@FATBIN_VARIANT@" UP ../)
    _fatbin_define(${name} LABEL ${name}-@FATBIN_VARIANT@ RESULT "${result}")
  endif()
endfunction()

function(_fatbin_plan_whole_module name module)
  _fatbin_get(${name} SHAPE SOURCE_RECORDS RESULT GPUS REAL VIRTUAL COMPILED)
  _fatbin_get_target(${name} FATBIN_INCLUDE_FILE)
  _fatbin_define(
    ${module}
    NAME ${name}
    SHAPE ${SHAPE}
    SOURCE_RECORDS "${SOURCE_RECORDS}"
    LAYERS all
    OUTPUT "${RESULT}"
    INCLUDE_FILE "${FATBIN_INCLUDE_FILE}"
    GPUS "${GPUS}"
    REAL "${REAL}"
    VIRTUAL "${VIRTUAL}"
    COMPILED "${COMPILED}"
  )
endfunction()

# Gives the modules in the order of their rules. The last one makes the fatbin's RESULT.
function(_fatbin_plan name out_modules)
  _fatbin_get(${name} CALL GIVEN RELOCATABLE FRONT_ENDS FILES SOURCE_RECORDS LIBRARIES ADDITIONS)
  set(shape merged)
  if(NOT ADDITIONS)
    _fatbin_choose_shape(${name} "${FILES}" shape)
    _fatbin_check_image_shape(${name} ${shape})
    if("NVLINK_OPTIONS" IN_LIST GIVEN AND NOT shape STREQUAL "linked")
      _fatbin_warn("${CALL}" "NVLINK_OPTIONS has no effect, since nothing is linked.")
    endif()
  endif()
  set(relocatable_code ${RELOCATABLE})
  if(shape STREQUAL "linked")
    set(relocatable_code TRUE)
  endif()
  set(has_preprocessor FALSE)
  foreach(front_end IN LISTS FRONT_ENDS)
    _fatbin_get(front_end/${front_end} HAS_PREPROCESSOR)
    if(HAS_PREPROCESSOR)
      set(has_preprocessor TRUE)
    elseif(ADDITIONS AND COMMAND _fatbin_architectures_${front_end})
      _fatbin_fail("${CALL}" "fatbin_for_architectures cannot be used with ${front_end}.")
    endif()
  endforeach()
  if(NOT has_preprocessor)
    _fatbin_refuse(${name} "no source is CUDA C++." VARIANT VARIANTS_FILE KERNELS)
  endif()
  _fatbin_field_of_each("${SOURCE_RECORDS};${ADDITIONS}" LAYER layers)
  _fatbin_define(
    ${name}
    SHAPE ${shape}
    RELOCATABLE_CODE ${relocatable_code}
    HAS_PREPROCESSOR ${has_preprocessor}
    LAYERS "${layers}"
  )
  _fatbin_settle_host(${name})
  _fatbin_announce_idle_keywords(${name} "${FRONT_ENDS}")
  _fatbin_plan_places(${name})

  set(whole ${name}/module)
  set(modules "")
  if(shape MATCHES "packed$|merged" AND NOT ADDITIONS)
    set(keywords FAST_MATH PTX_ARCHITECTURE SUPPORTED_ARCHITECTURES)
    _fatbin_refuse(${name} "the images are compiled already." ${keywords})
    foreach(library IN LISTS LIBRARIES)
      _fatbin_check_device_library(${name} ${library} "")
    endforeach()
  else()
    _fatbin_plan_architectures(${name} ${shape})
    _fatbin_check_min_driver(${name})
    set(modules ${whole})
  endif()
  _fatbin_plan_whole_module(${name} ${whole})
  if(ADDITIONS)
    _fatbin_plan_parts(${name} modules)
    _fatbin_define(${whole} PARTS "${modules}")
  endif()
  foreach(module IN LISTS modules)
    _fatbin_plan_units(${module})
  endforeach()
  list(REMOVE_ITEM modules ${whole})
  set(${out_modules} ${modules} ${whole} PARENT_SCOPE)
endfunction()

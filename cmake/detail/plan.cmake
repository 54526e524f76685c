include_guard(GLOBAL)

# Decides what a fatbin is made of, and adds no rule.
#
# The SHAPE of a fatbin is one of these:
#   repacked  one finished fatbin          single  one source, compiled and packed
#   packed    finished cubins and PTX      linked  relocatable code, linked per architecture
#                                          parts   an LTO library with a container per source
#
# A module is one variant of a fatbin: a record with NAME, its OUTPUT and INCLUDE_FILE, the folder
# WORK of its rules, and its UNITS. A unit is one run of a front end, a record with these fields:
#   MODULE, NAME  the variant and the fatbin that it belongs to
#   SOURCE        the record of its source
#   ARCH          the architecture that the front end compiles for
#   SERVED        the architectures of the fatbin that it stands for
#   ASSEMBLED     those of them that get machine code
#   LAYERS        its definitions and options; see options.cmake

# Are the files the finished images of one module: cubins, with perhaps some PTX?
function(_fatbin_are_finished_images name links_libraries out_result)
  _fatbin_get(${name} FILES LTO RELOCATABLE)
  set(cubins "${FILES}")
  list(FILTER cubins INCLUDE REGEX "\\.cubin$")
  list(FILTER FILES EXCLUDE REGEX "\\.(cubin|ptx)$")
  set(result FALSE)
  if(cubins AND NOT FILES AND NOT LTO AND (RELOCATABLE OR NOT links_libraries))
    list(GET cubins 0 cubin)
    set(elf_type "")
    _fatbin_get_source("${cubin}" GENERATED)
    if(EXISTS "${cubin}" AND NOT GENERATED)
      file(READ "${cubin}" elf_type OFFSET 16 LIMIT 2 HEX)
    endif()
    # Relocatable cubins are parts of a module, unless a library is asked for.
    if(RELOCATABLE OR NOT elf_type STREQUAL "0100")
      set(result TRUE)
    endif()
  endif()
  set(${out_result} ${result} PARENT_SCOPE)
endfunction()

function(_fatbin_choose_shape name out_shape)
  _fatbin_get(${name} FILES LTO RELOCATABLE LIBRARIES ARCHIVES DEVICE_RUNTIME)
  set(links_libraries FALSE)
  if(LIBRARIES OR ARCHIVES OR DEVICE_RUNTIME)
    set(links_libraries TRUE)
  endif()
  _fatbin_are_finished_images(${name} ${links_libraries} finished)
  if(finished)
    set(shape packed)
  elseif(FILES MATCHES ";|\\.(o|obj|a|lib)$" OR (NOT RELOCATABLE AND (LTO OR links_libraries)))
    set(shape linked)
    if(RELOCATABLE AND LTO)
      set(shape parts)
    endif()
  elseif(FILES MATCHES "\\.fatbin$")
    set(shape repacked)
  else()
    set(shape single)
  endif()
  set(${out_shape} ${shape} PARENT_SCOPE)
endfunction()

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
    _fatbin_warn(
      "${CALL}"
      "${cause}, so the PTX for ${asked} is not in this fatbin, and newer GPUs cannot run it."
      "${choice}"
    )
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

function(_fatbin_plan_units name module out_units)
  _fatbin_get(${name} CALL LTO SOURCE_RECORDS REAL GPUS COMPILED)
  set(passes "${COMPILED}")
  list(REMOVE_DUPLICATES passes)
  set(units "")
  foreach(source IN LISTS SOURCE_RECORDS)
    _fatbin_get(${source} FILE STEM FRONT_END LAYER)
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
        NAME ${name}
        SOURCE ${source}
        ARCH ${pass}
        SERVED "${served}"
        ASSEMBLED "${assembled}"
        LAYERS "all;${LAYER}"
      )
      list(APPEND units ${unit})
    endforeach()
  endforeach()
  set(${out_units} "${units}" PARENT_SCOPE)
endfunction()

function(_fatbin_plan name out_modules)
  _fatbin_get(${name} RELOCATABLE FRONT_ENDS SOURCE_RECORDS LIBRARIES)
  _fatbin_choose_shape(${name} shape)
  set(relocatable_code ${RELOCATABLE})
  if(shape STREQUAL "linked")
    set(relocatable_code TRUE)
  endif()
  set(has_preprocessor FALSE)
  foreach(front_end IN LISTS FRONT_ENDS)
    _fatbin_get(front_end/${front_end} HAS_PREPROCESSOR)
    if(HAS_PREPROCESSOR)
      set(has_preprocessor TRUE)
    endif()
  endforeach()
  set(layers "")
  foreach(source IN LISTS SOURCE_RECORDS)
    _fatbin_get(${source} LAYER)
    list(APPEND layers ${LAYER})
  endforeach()
  _fatbin_define(
    ${name}
    SHAPE ${shape}
    RELOCATABLE_CODE ${relocatable_code}
    HAS_PREPROCESSOR ${has_preprocessor}
    LAYERS "${layers}"
  )
  _fatbin_settle_host(${name})
  _fatbin_announce_idle_keywords(${name} "${FRONT_ENDS}")

  set(module ${name}/module)
  set(units "")
  if(shape MATCHES "packed$")
    _fatbin_refuse(${name} "the images are compiled already." FAST_MATH PTX_ARCHITECTURE)
    foreach(library IN LISTS LIBRARIES)
      _fatbin_check_device_library(${name} ${library} "")
    endforeach()
  else()
    _fatbin_check_min_driver(${name})
    _fatbin_plan_architectures(${name} ${shape})
    _fatbin_plan_units(${name} ${module} units)
  endif()
  _fatbin_config_folder(config)
  _fatbin_get_target(${name} FATBIN_FILE FATBIN_INCLUDE_FILE)
  _fatbin_define(
    ${module}
    NAME ${name}
    OUTPUT "${FATBIN_FILE}"
    INCLUDE_FILE "${FATBIN_INCLUDE_FILE}"
    WORK "${CMAKE_CURRENT_BINARY_DIR}/${name}.fatbin.dir${config}"
    UNITS "${units}"
  )
  set(${out_modules} ${module} PARENT_SCOPE)
endfunction()

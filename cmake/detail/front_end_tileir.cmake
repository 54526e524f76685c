include_guard(GLOBAL)

_fatbin_register_front_end(
  tileir
  EXTENSIONS .tilebc
  LISTS TILEIRAS_OPTIONS
  VARIABLES FATBIN_TILEIRAS
)

# Finds tileiras, and asks it for its GPUs, options and newest bytecode.
function(_fatbin_load_tileiras name)
  _fatbin_get(${name} CALL TOOLKIT FATBIN_TILEIRAS)
  _fatbin_get(${TOOLKIT} ROOT)
  set(tileiras "${FATBIN_TILEIRAS}")
  unset(FATBIN_TILEIRAS)
  if(NOT tileiras OR tileiras STREQUAL "$CACHE{FATBIN_TILEIRAS}")
    _fatbin_forget_if_moved(FATBIN_TILEIRAS "${ROOT}")
    if(NOT FATBIN_TILEIRAS)
      find_program(
        FATBIN_TILEIRAS
        tileiras
        HINTS "${ROOT}/bin"
        DOC "The tileiras of add_fatbin"
        NO_CMAKE_FIND_ROOT_PATH
      )
      _fatbin_remember_hints(FATBIN_TILEIRAS "${ROOT}")
    endif()
    set(tileiras "${FATBIN_TILEIRAS}")
  endif()
  if(NOT EXISTS "${tileiras}")
    _fatbin_fail(
      "${CALL}"
      "Tile IR needs tileiras, which was not found. Install CUDA 13.1 or newer, the wheel"
      "nvidia-cuda-tileiras or conda-forge's cuda-tileiras, and set FATBIN_TILEIRAS."
    )
  endif()
  _fatbin_probe("${CALL}" "${tileiras}" "=sm_[0-9]+|  --?[a-z][a-z-]*" help "${tileiras}" --help)
  string(REGEX MATCHALL "[0-9]+" gpus "${help}")
  string(REGEX MATCHALL "-[a-z-]+" options "${help}")
  set(filter "release [0-9]+\\.[0-9]+")
  set(question --version)
  if("--list-versions" IN_LIST options)
    set(filter "[0-9]+\\.[0-9]+")
    set(question --list-versions)
  endif()
  _fatbin_probe("${CALL}" "${tileiras}" "${filter}" versions "${tileiras}" ${question})
  list(SORT versions COMPARE NATURAL)
  string(REGEX MATCH "[0-9.]+$" bytecode "${versions}")
  list(JOIN options "," options)
  _fatbin_define(
    ${name}/tileir
    TILEIRAS "${tileiras}"
    GPUS "${gpus}"
    KNOWN_OPTIONS "${options}"
    BYTECODE "${bytecode}"
  )
endfunction()

function(_fatbin_prepare_tileir name)
  _fatbin_get(${name} CALL RELOCATABLE_CODE DEBUG LINEINFO)
  if(RELOCATABLE_CODE)
    _fatbin_fail(
      "${CALL}"
      "tileiras makes only finished modules, so Tile IR cannot be linked or be RELOCATABLE."
      "Give each .tilebc an add_fatbin of its own."
    )
  endif()
  _fatbin_refuse(${name} "the bytecode fixes its arithmetic." FAST_MATH)
  _fatbin_refuse(${name} "Tile IR has no PTX. Use TILEIRAS_OPTIONS." PTXAS_OPTIONS PTX_ARCHITECTURE)
  _fatbin_load_tileiras(${name})

  # The user's options come last, and so replace these.
  set(words "")
  _fatbin_target_triple(triple)
  if(triple MATCHES "^(.+)-(.+)$")
    list(APPEND words --host-arch=${CMAKE_MATCH_1} --host-os=${CMAKE_MATCH_2})
  endif()
  if(DEBUG)
    list(APPEND words --device-debug)
  elseif(LINEINFO)
    list(APPEND words --lineinfo)
  endif()
  list(TRANSFORM words PREPEND --tileiras-options=)
  _fatbin_keyword_word(${name} TILEIRAS_OPTIONS tileiras-options options)
  list(APPEND words ${options})
  _fatbin_define(${name}/tileir PACK_WORDS "${words}")
endfunction()

# tileiras takes no suffix, and decides by itself whether its code is for one GPU only.
function(_fatbin_architectures_tileir name real out_real)
  _fatbin_get(${name} CALL SPELLINGS)
  _fatbin_get(${name}/tileir TILEIRAS GPUS)
  set(chosen "")
  foreach(arch IN LISTS real)
    string(REGEX REPLACE "a$" "" gpu "${arch}")
    if(gpu IN_LIST GPUS)
      list(APPEND chosen ${gpu})
    elseif(NOT SPELLINGS MATCHES "^all")
      list(JOIN GPUS ", " known)
      _fatbin_fail(
        "${CALL}"
        "${TILEIRAS} cannot build for ${arch}. Install a newer one, or choose from ${known}."
      )
    endif()
  endforeach()
  _fatbin_sort_architectures(chosen ${chosen})
  set(${out_real} "${chosen}" PARENT_SCOPE)
endfunction()

function(_fatbin_compile_tileir unit out_portable out_machine)
  _fatbin_get(${unit} MODULE NAME SOURCE ARCH ASSEMBLED)
  _fatbin_get(${SOURCE} FILE STEM PREREQUISITES)
  set(cubin "${STEM}.${ARCH}.cubin")
  set(${out_portable} "${FILE}" PARENT_SCOPE)
  set(${out_machine} "${cubin}" PARENT_SCOPE)
  if(NOT ASSEMBLED)
    return()
  endif()
  _fatbin_get(${NAME}/tileir TILEIRAS KNOWN_OPTIONS BYTECODE PACK_WORDS)
  _fatbin_config_folder(config)
  _fatbin_make_folder("${CMAKE_CURRENT_BINARY_DIR}${config}")
  cmake_path(GET FILE FILENAME file_name)
  _fatbin_add_step(
    ${MODULE}
    tileiras
    "${cubin}"
    "assembling ${file_name} for sm_${ARCH}"
    COMMAND
      "${FILE}"
      --arch=${ARCH}
      "--program=${TILEIRAS}"
      ${PACK_WORDS}
      "--known-options=${KNOWN_OPTIONS}"
      --newest-bytecode=${BYTECODE}
      "--remarks-file=${CMAKE_CURRENT_BINARY_DIR}${config}/${NAME}.remarks.yaml"
    DEPENDS "${FILE}" "${TILEIRAS}" ${PREREQUISITES}
  )
endfunction()

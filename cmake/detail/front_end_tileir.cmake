include_guard(GLOBAL)

_fatbin_register_front_end(tileir .tilebc)

# Sets `tileiras`, and what it says of itself: `tile_gpus`, `tile_options` and `tile_bytecode`.
function(_fatbin_load_tileiras)
  find_program(
    FATBIN_TILEIRAS
    tileiras
    HINTS "${toolkit_root}/bin"
    DOC "The tileiras of add_fatbin"
    NO_CMAKE_FIND_ROOT_PATH
  )
  mark_as_advanced(FATBIN_TILEIRAS)
  set(tileiras "${FATBIN_TILEIRAS}")
  if(NOT EXISTS "${tileiras}")
    _fatbin_fail(
      "Tile IR needs tileiras, which was not found. Install CUDA 13.1 or newer, the wheel"
      "nvidia-cuda-tileiras or conda-forge's cuda-tileiras, and set FATBIN_TILEIRAS."
    )
  endif()
  _fatbin_probe(help "=sm_[0-9]+|  --?[a-z][a-z-]*" "${tileiras}" --help)
  string(REGEX MATCHALL "[0-9]+" tile_gpus "${help}")
  string(REGEX MATCHALL "-[a-z-]+" tile_options "${help}")
  if("--list-versions" IN_LIST tile_options)
    _fatbin_probe(versions "[0-9]+\\.[0-9]+" "${tileiras}" --list-versions)
  else()
    _fatbin_probe(versions "release [0-9]+\\.[0-9]+" "${tileiras}" --version)
  endif()
  list(SORT versions COMPARE NATURAL)
  string(REGEX MATCH "[0-9.]+$" tile_bytecode "${versions}")
  return(PROPAGATE tileiras tile_gpus tile_options tile_bytecode)
endfunction()

# tileiras takes no suffix, and decides by itself whether its code is for one GPU only.
function(_fatbin_select_tile_gpus)
  foreach(arch IN LISTS real)
    string(REGEX REPLACE "a$" "" gpu "${arch}")
    if(NOT gpu IN_LIST tile_gpus AND NOT arg_ARCHITECTURES MATCHES "^all")
      list(JOIN tile_gpus ", " known)
      _fatbin_fail(
        "${tileiras} cannot build for ${arch}. Install a newer one, or choose from ${known}."
      )
    elseif(gpu IN_LIST tile_gpus)
      list(APPEND gpus ${gpu})
    endif()
  endforeach()
  _fatbin_sort_architectures(real ${gpus})
  _fatbin_sort_architectures(architectures ${real} ${virtual})
  return(PROPAGATE real architectures)
endfunction()

function(_fatbin_prepare_tileir)
  if(relocatable)
    _fatbin_fail(
      "tileiras makes only finished modules, so Tile IR cannot be linked or be RELOCATABLE."
      "Give each .tilebc an add_fatbin of its own."
    )
  endif()
  _fatbin_refuse("the bytecode fixes its arithmetic." FAST_MATH)
  _fatbin_refuse("Tile IR has no PTX. Use TILEIRAS_OPTIONS." PTXAS_OPTIONS PTX_ARCHITECTURE)
  _fatbin_load_tileiras()
  set(gpus "")
  _fatbin_select_tile_gpus()

  # The user's options come last, and so replace these.
  set(words "")
  _fatbin_target_triple(triple)
  if(triple MATCHES "^(.+)-(.+)$")
    list(APPEND words --host-arch=${CMAKE_MATCH_1} --host-os=${CMAKE_MATCH_2})
  endif()
  if(arg_DEBUG)
    list(APPEND words --device-debug)
  elseif(arg_LINEINFO)
    list(APPEND words --lineinfo)
  endif()
  _fatbin_keyword_list(TILEIRAS_OPTIONS options)
  list(APPEND words "${options}")
  list(TRANSFORM words PREPEND --tileiras-options= OUTPUT_VARIABLE tile_words)
  list(APPEND extra_pack_words ${tile_words})
  return(
    PROPAGATE tileiras tile_options tile_bytecode tile_words extra_pack_words real architectures
  )
endfunction()

function(_fatbin_compile_tileir source stem arch out_image)
  set(image "${stem}.${arch}.cubin")
  set(${out_image} "${image}" PARENT_SCOPE)
  if(NOT arch IN_LIST real)
    return()
  endif()
  _fatbin_config_folder(config)
  _fatbin_make_folder("${CMAKE_CURRENT_BINARY_DIR}${config}")
  list(JOIN tile_options "," known)
  cmake_path(GET source FILENAME file_name)
  _fatbin_add_step(
    tileiras
    "${image}"
    "assembling ${file_name} for sm_${arch}"
    COMMAND
      "${source}"
      --arch=${arch}
      "--program=${tileiras}"
      ${tile_words}
      "--known-options=${known}"
      --newest-bytecode=${tile_bytecode}
      "--remarks-file=${CMAKE_CURRENT_BINARY_DIR}${config}/${name}.remarks.yaml"
    DEPENDS "${source}" "${tileiras}"
  )
endfunction()

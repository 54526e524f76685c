include_guard(GLOBAL)

# The options of the tool that COMPRESS, MIN_DRIVER and the toolkit call for.
function(_fatbin_compression_options out_options)
  set(no_zstd "")
  if(arg_MIN_DRIVER AND arg_MIN_DRIVER VERSION_LESS 12.4)
    set(no_zstd "drivers before CUDA 12.4 cannot load (MIN_DRIVER is ${arg_MIN_DRIVER})")
  elseif(arg_RELOCATABLE AND toolkit_version AND toolkit_version VERSION_LESS 12.8)
    set(no_zstd "the nvlink of CUDA ${toolkit_version} cannot read")
  endif()
  set(choice "${arg_COMPRESS};${arg_FATBIN_OPTIONS}")
  if(no_zstd AND choice MATCHES "(^|[=;])(balance|size|default)(;|$)|-compress-level|-concat")
    _fatbin_fail("this compression uses zstd, which ${no_zstd}. Use COMPRESS speed or none.")
  endif()

  if(arg_COMPRESS)
    set(${out_options} --compress-mode=${arg_COMPRESS} --compress-all PARENT_SCOPE)
  elseif(choice MATCHES "-compress-mode")
    set(${out_options} "" PARENT_SCOPE)
  elseif(no_zstd OR (toolkit_version AND toolkit_version VERSION_LESS 13.0))
    set(${out_options} --compress-mode=speed PARENT_SCOPE)
  else()
    set(${out_options} "" PARENT_SCOPE)
  endif()
endfunction()

function(_fatbin_check_min_driver)
  string(REGEX MATCH "^[0-9]+" major "${toolkit_version}")
  if(arg_MIN_DRIVER AND arg_MIN_DRIVER VERSION_LESS major)
    _fatbin_warn(
      "MIN_DRIVER is ${arg_MIN_DRIVER}, but code from CUDA ${toolkit_version} needs a driver for"
      "CUDA ${major}.0 or newer, whatever the codec. Build with an older toolkit."
    )
  endif()
endfunction()

# Appends to `image_options` and `image_files`. <file> is absolute, or a name in `work`.
function(_fatbin_add_image arch file)
  if(file MATCHES "\\.tilebc$")
    list(APPEND image_options "--image2=kind=tileir,file=${file}")
  else()
    string(REGEX REPLACE ".*\\." "" kind "${file}")
    string(REPLACE cubin elf kind "${kind}")
    string(REPLACE ltoir nvvm kind "${kind}")
    list(APPEND image_options "--image3=kind=${kind},sm=${arch},file=${file}")
  endif()
  cmake_path(ABSOLUTE_PATH file BASE_DIRECTORY "${work}")
  list(APPEND image_files "${file}")
  return(PROPAGATE image_options image_files)
endfunction()

# Packs what _fatbin_add_image has collected. Further arguments are options of the tool.
function(_fatbin_add_pack_rule stem output)
  _fatbin_compression_options(words)
  list(APPEND words ${ARGN} "--create=${output}")
  set(outputs "${output}")
  if(arg_RELOCATABLE)
    list(APPEND words --device-c)
  endif()
  if(arg_INCLUDE_FILE)
    list(APPEND words "--embedded-fatbin=${arg_INCLUDE_FILE}")
    list(APPEND outputs "${arg_INCLUDE_FILE}")
  endif()

  list(APPEND words ${image_options})
  list(REMOVE_DUPLICATES words)
  _fatbin_write_words(${stem}.images ${words})

  list(GET sources 0 source)
  cmake_path(GET source FILENAME source_name)
  cmake_path(GET output FILENAME output_name)
  _fatbin_keyword_list(FATBIN_OPTIONS pack_options)
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND
      "${tool}" step pack "--images=${stem}.images" "--pack-options=${pack_options}"
      "--source-name=${source_name}" "${compile_options}" "${ptxas_options}" ${extra_pack_words}
    DEPENDS "${tool}" "${work}/${stem}.images" ${image_files}
    WORKING_DIRECTORY "${work}"
    COMMENT "${name}: packing ${output_name}"
    VERBATIM
  )
endfunction()

include_guard(GLOBAL)

# An image is "<architecture>=<file>", where the file is absolute or a name in the folder WORK.

# Why zstd cannot be used, or nothing.
function(_fatbin_obstacle_to_zstd name out_obstacle)
  _fatbin_get(${name} MIN_DRIVER RELOCATABLE TOOLKIT)
  _fatbin_get("${TOOLKIT}" VERSION)
  set(obstacle "")
  if(MIN_DRIVER AND MIN_DRIVER VERSION_LESS 12.4)
    set(obstacle "drivers before CUDA 12.4 cannot load (MIN_DRIVER is ${MIN_DRIVER})")
  elseif(RELOCATABLE AND VERSION AND VERSION VERSION_LESS 12.8)
    set(obstacle "the nvlink of CUDA ${VERSION} cannot read")
  endif()
  set(${out_obstacle} "${obstacle}" PARENT_SCOPE)
endfunction()

# The words of the pack step that COMPRESS, MIN_DRIVER and the toolkit call for.
function(_fatbin_compression_words name out_words)
  _fatbin_get(${name} CALL COMPRESS FATBIN_OPTIONS TOOLKIT)
  _fatbin_get("${TOOLKIT}" VERSION)
  _fatbin_obstacle_to_zstd(${name} obstacle)
  set(zstd "(^|[=;])(balance|size|default)(;|$)|-compress-level|-concat")
  if(obstacle AND "${COMPRESS};${FATBIN_OPTIONS}" MATCHES "${zstd}")
    _fatbin_fail(
      "${CALL}"
      "this compression uses zstd, which ${obstacle}. Use COMPRESS speed or none."
    )
  endif()
  set(words "")
  if(COMPRESS)
    list(APPEND words --compress=${COMPRESS})
  elseif(obstacle OR (VERSION AND VERSION VERSION_LESS 13.0))
    list(APPEND words --usual-mode=speed)
  endif()
  if(obstacle)
    list(APPEND words "--no-zstd=${obstacle}")
  endif()
  set(${out_words} "${words}" PARENT_SCOPE)
endfunction()

function(_fatbin_check_min_driver name)
  _fatbin_get(${name} CALL MIN_DRIVER TOOLKIT REAL SOURCES)
  _fatbin_get("${TOOLKIT}" VERSION)
  string(REGEX MATCH "^[0-9]+" major "${VERSION}")
  # Ready-made PTX that is only packed owes nothing to the toolkit.
  list(FILTER SOURCES EXCLUDE REGEX "\\.ptx$")
  if(MIN_DRIVER AND MIN_DRIVER VERSION_LESS major AND (REAL OR SOURCES))
    _fatbin_fail(
      "${CALL}"
      "MIN_DRIVER is ${MIN_DRIVER}, but code from CUDA ${VERSION} needs a driver for"
      "CUDA ${major}.0 or newer, whatever the codec. Build with an older toolkit."
    )
  endif()
endfunction()

# Packs `images` with the options of `source`, or of the whole fatbin if that is empty. Further
# arguments are words of the step.
function(_fatbin_add_pack_rule module source images output)
  _fatbin_get(${module} NAME OUTPUT INCLUDE_FILE LAYERS)
  _fatbin_get(${NAME} TOOL WORK RELOCATABLE FILES FRONT_ENDS)
  _fatbin_get(${NAME} IMAGE)
  if(IMAGE AND output STREQUAL OUTPUT)
    string(REGEX MATCH "^(;--merge|[a-z0-9]+)=([^;]+)" image "${images};${ARGN}")
    _fatbin_add_image_rule(${module} "${CMAKE_MATCH_2}" "${output}")
    return()
  endif()
  _fatbin_get("${source}" FILE LAYER)
  if(NOT source)
    list(GET FILES 0 FILE)
  endif()

  set(packer "")
  _fatbin_in_work("${WORK}" "${output}" outputs)
  if(RELOCATABLE)
    list(APPEND packer --device-c)
  endif()
  if(INCLUDE_FILE AND output STREQUAL OUTPUT)
    list(APPEND packer "--embedded-fatbin=${INCLUDE_FILE}")
    list(APPEND outputs "${INCLUDE_FILE}")
  endif()
  list(REMOVE_DUPLICATES images)
  list(TRANSFORM images REPLACE "^[a-z0-9]+=(.*)$" "\\1" OUTPUT_VARIABLE inputs)
  list(TRANSFORM images REPLACE "^[a-z0-9]+=(.*\\.tilebc)$" "--image2=kind=tileir,file=\\1")
  foreach(pair IN ITEMS cubin=elf ptx=ptx ltoir=nvvm)
    string(REGEX MATCH "^(.+)=(.+)$" pair "${pair}")
    set(image "^([a-z0-9]+)=(.*\\.${CMAKE_MATCH_1})$")
    list(TRANSFORM images REPLACE "${image}" "--image3=kind=${CMAKE_MATCH_2},sm=\\1,file=\\2")
  endforeach()
  list(REMOVE_DUPLICATES images)
  list(APPEND packer ${images})
  list(TRANSFORM packer PREPEND --packer=)
  set(merged "${ARGN}")
  list(FILTER merged INCLUDE REGEX "^--merge=")
  list(TRANSFORM merged REPLACE "^--merge=" "")
  _fatbin_compression_words(${NAME} compression)
  cmake_path(GET FILE FILENAME source_name)
  cmake_path(GET output FILENAME output_name)
  _fatbin_count(${module}/packs number)
  _fatbin_get(${module} PART)
  _fatbin_write_words(${NAME} pack${number}${PART}.words "${ARGN};${packer};${compression}" word list)

  _fatbin_layer_words(${NAME} "${LAYERS};${LAYER}" FALSE words option_files)
  _fatbin_keyword_word(${NAME} FATBIN_OPTIONS pack-options pack_options)
  _fatbin_ptxas_words(${module} ptxas_options)
  foreach(front_end IN LISTS FRONT_ENDS)
    _fatbin_get(${NAME}/${front_end} PACK_WORDS)
    list(APPEND words ${PACK_WORDS})
  endforeach()
  _fatbin_in_work("${WORK}" "${list};${inputs};${merged};${option_files}" files)
  _fatbin_add_rule(
    ${NAME}
    "packing ${output_name}"
    OUTPUT ${outputs}
    COMMAND
      "${TOOL}" step pack "--packer=--create=${output}" ${word} "--source-name=${source_name}"
      ${pack_options} ${ptxas_options} ${words}
    DEPENDS "${TOOL}" ${files}
  )
endfunction()

# Packs all images of one source.
function(_fatbin_pack_source module source output)
  _fatbin_get(${module} NAME REAL VIRTUAL GPUS COMPILED)
  _fatbin_get(${NAME} LTO)
  _fatbin_get(${source} FILE STEM FRONT_END)
  set(images "")
  foreach(arch compiled IN ZIP_LISTS GPUS COMPILED)
    _fatbin_get(${module}/${STEM}@${arch} PORTABLE MACHINE)
    if(NOT FRONT_END)
      # LTO IR names no architecture, and serves all from the lowest on.
      set(images "${arch}=${FILE}")
      break()
    elseif(LTO)
      list(APPEND images "${arch}=${PORTABLE}")
      continue()
    endif()
    if(arch IN_LIST REAL AND PORTABLE MATCHES "\\.ptx$")
      list(APPEND images "${arch}=${MACHINE}")
    elseif(arch IN_LIST REAL)
      list(APPEND images "auto=${MACHINE}")
    endif()
    if(arch IN_LIST VIRTUAL)
      list(APPEND images "${compiled}=${PORTABLE}")
    endif()
  endforeach()
  _fatbin_add_pack_rule(${module} ${source} "${images}" "${output}")
endfunction()

function(_fatbin_pack_finished_images module)
  _fatbin_get(${module} NAME OUTPUT)
  _fatbin_get(${NAME} CALL FILES NO_PTX NO_CUBIN)
  if(NO_PTX)
    list(FILTER FILES EXCLUDE REGEX "\\.ptx$")
  endif()
  if(NO_CUBIN)
    list(FILTER FILES EXCLUDE REGEX "\\.cubin$")
  endif()
  if(NOT FILES)
    _fatbin_fail("${CALL}" "NO_CUBIN leaves no image of these sources. Drop it.")
  endif()
  list(TRANSFORM FILES PREPEND auto=)
  _fatbin_add_pack_rule(${module} "" "${FILES}" "${OUTPUT}")
endfunction()

function(_fatbin_repack module)
  _fatbin_get(${module} NAME OUTPUT)
  _fatbin_get(${NAME} TOOL FILES)
  set(
    of_images
    DEBUG
    LINEINFO
    NO_PTX
    NO_CUBIN
    INCLUDE_FILE
    PTXAS_OPTIONS
    FATBIN_OPTIONS
  )
  _fatbin_refuse(${NAME} "the fatbin is packed already." ${of_images})
  _fatbin_compression_words(${NAME} words)
  list(FILTER words INCLUDE REGEX "^--(compress|usual-mode)=")
  list(TRANSFORM words REPLACE "^.*=" "--compress-mode=")
  add_custom_command(
    OUTPUT "${OUTPUT}"
    COMMAND "${TOOL}" repack "${FILES}" -o "${OUTPUT}" ${words}
    DEPENDS "${TOOL}" "${FILES}"
    COMMENT "${NAME}: repacking ${NAME}.fatbin"
    VERBATIM
  )
endfunction()

# The words with which the pack step merges the sources of a fatbin, if they are finished fatbins.
function(_fatbin_merge_words name out_words)
  _fatbin_get(${name} FILES GIVEN LINK_WARNING)
  list(TRANSFORM FILES PREPEND --merge=)
  set(of_images "DEBUG|LINEINFO|FAST_MATH|NO_PTX|NO_CUBIN|PTX_ARCH.*|SUPPORTED.*|[A-Z]+_OPTIONS")
  list(FILTER GIVEN INCLUDE REGEX "^(${of_images})$")
  list(TRANSFORM GIVEN PREPEND --not-for-merge=)
  list(TRANSFORM LINK_WARNING PREPEND --link-warning=)
  set(${out_words} ${FILES} ${GIVEN} ${LINK_WARNING} PARENT_SCOPE)
endfunction()

function(_fatbin_merge module)
  _fatbin_get(${module} NAME OUTPUT PARTS)
  if(PARTS)
    _fatbin_field_of_each("${PARTS}" PART words)
    list(TRANSFORM words REPLACE "^\\.(.+)" "--merge=\\1.fatbin")
    list(APPEND words --own-parts)
    _fatbin_field_of_each("${PARTS}" SHAPE shapes)
    _fatbin_get(${NAME} RELOCATABLE)
    if(NOT RELOCATABLE AND NOT "single" IN_LIST shapes)
      list(APPEND words --packer=--link)
    endif()
  else()
    _fatbin_merge_words(${NAME} words)
  endif()
  _fatbin_add_pack_rule(${module} "" "" "${OUTPUT}" ${words})
endfunction()

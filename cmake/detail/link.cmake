include_guard(GLOBAL)

# nvlink loads <folder>/lib64/libnvvm.so, but conda and the wheels keep that file elsewhere.
function(_fatbin_nvvm_folder call toolkit out_folder)
  _fatbin_get(${toolkit} ROOT)
  if(CMAKE_HOST_WIN32 OR EXISTS "${ROOT}/nvvm/lib64/libnvvm.so")
    set(${out_folder} "${ROOT}/nvvm" PARENT_SCOPE)
    return()
  endif()
  _fatbin_toolkit_file(${toolkit} library libnvvm.so libnvvm.so.4)
  if(NOT library)
    _fatbin_fail(
      "${call}"
      "LTO needs libnvvm, which is not in ${ROOT}. Install CUDA's nvvm package."
    )
  endif()
  set(folder "${CMAKE_BINARY_DIR}/CMakeFiles/fatbin-nvvm/${toolkit}")
  file(MAKE_DIRECTORY "${folder}/lib64")
  file(CREATE_LINK "${library}" "${folder}/lib64/libnvvm.so" SYMBOLIC)
  set(${out_folder} "${folder}" PARENT_SCOPE)
endfunction()

# The words for the link step, and the files that they name, which all architectures share.
function(_fatbin_link_words name out_words out_files)
  _fatbin_get(${name} CALL TOOLKIT LTO RELOCATABLE DEVICE_RUNTIME)
  _fatbin_get(${TOOLKIT} ROOT VERSION)
  _fatbin_toolkit_program("${CALL}" ${TOOLKIT} nvlink nvlink)
  _fatbin_keyword_word(${name} NVLINK_OPTIONS options options)
  set(words "--program=${nvlink}" ${options})
  set(files "${nvlink}")
  if(LTO)
    _fatbin_nvvm_folder("${CALL}" ${TOOLKIT} folder)
    list(APPEND words "--nvvm=${folder}")
  endif()
  if(RELOCATABLE)
    list(APPEND words --relocatable)
  elseif(DEVICE_RUNTIME OR (LTO AND VERSION VERSION_LESS 12.9))
    # The nvlink of CUDA 12.4 insists on it for LTO, used or not.
    _fatbin_toolkit_file(${TOOLKIT} runtime libcudadevrt.a cudadevrt.lib)
    if(NOT runtime)
      _fatbin_fail("${CALL}" "CUDA::cudadevrt is not in ${ROOT}. Install CUDA's cudart package.")
    endif()
    list(APPEND words "--device-runtime=${runtime}")
    list(APPEND files "${runtime}")
  endif()
  set(${out_words} "${words}" PARENT_SCOPE)
  set(${out_files} "${files}" PARENT_SCOPE)
endfunction()

# What a source brings to the link for `arch`.
function(_fatbin_link_input module source arch out_file)
  _fatbin_get(${module} NAME)
  _fatbin_get(${NAME} LTO)
  _fatbin_get(${source} FILE STEM LAYER)
  _fatbin_get(${module}/${STEM}@${arch} PORTABLE MACHINE)
  if(LTO AND PORTABLE AND LAYER)
    # Only a container can tell the linker of this source's own options.
    set(FILE "${STEM}.${arch}.fatbin")
    _fatbin_add_pack_rule(${module} ${source} "${arch}=${PORTABLE}" "${FILE}")
  elseif(MACHINE)
    set(FILE "${MACHINE}")
  elseif(PORTABLE)
    set(FILE "${PORTABLE}")
  endif()
  set(${out_file} "${FILE}" PARENT_SCOPE)
endfunction()

# Links per architecture, and packs the results.
function(_fatbin_link_module module)
  _fatbin_get(${module} NAME OUTPUT SOURCE_RECORDS LAYERS GPUS REAL VIRTUAL)
  _fatbin_get(${NAME} RELOCATABLE LIBRARIES ARCHIVES ARCHIVE_FILES)
  set(library_files "")
  set(packer "")
  if(NOT RELOCATABLE)
    set(packer --packer=--link)
    foreach(library IN LISTS LIBRARIES)
      _fatbin_file_of(${library} file)
      list(APPEND library_files "${file}")
      _fatbin_wait_for_fatbin(${NAME} ${library})
    endforeach()
  endif()
  foreach(archive IN LISTS ARCHIVES)
    if(TARGET "${archive}")
      _fatbin_order(${NAME} ${archive})
    endif()
  endforeach()
  list(TRANSFORM ARCHIVE_FILES PREPEND --archives= OUTPUT_VARIABLE archive_words)
  _fatbin_link_words(${NAME} words files)
  _fatbin_ptxas_words(${module} ptxas_words)
  list(APPEND words ${ptxas_words})
  _fatbin_may_merge(${NAME} may_merge)
  if(may_merge)
    _fatbin_merge_words(${NAME} merge_words)
    list(APPEND packer ${merge_words})
    list(APPEND words --unless-finished)
  endif()

  set(images "")
  foreach(arch IN LISTS GPUS)
    set(inputs "")
    foreach(source IN LISTS SOURCE_RECORDS)
      _fatbin_link_input(${module} ${source} ${arch} file)
      list(APPEND inputs "${file}")
    endforeach()
    list(APPEND inputs ${library_files})
    list(TRANSFORM inputs PREPEND --input= OUTPUT_VARIABLE input_words)
    _fatbin_write_words(${NAME} link-${arch}.words "${input_words};${archive_words}" word list)

    set(results "")
    if(arch IN_LIST REAL)
      list(APPEND results cubin=sm)
    endif()
    if(arch IN_LIST VIRTUAL)
      list(APPEND results ptx=compute)
    endif()
    foreach(result IN LISTS results)
      string(REGEX MATCH "^(.+)=(.+)$" result "${result}")
      set(image linked-${arch}.${CMAKE_MATCH_1})
      _fatbin_add_step(
        ${module}
        nvlink
        ${image}
        "linking for ${CMAKE_MATCH_2}_${arch}"
        LAYERS ${LAYERS}
        COMMAND ${word} --arch=${arch} ${words}
        DEPENDS "${list}" ${inputs} ${ARCHIVE_FILES} ${files}
      )
      list(APPEND images ${arch}=${image})
    endforeach()
  endforeach()
  _fatbin_add_pack_rule(${module} "" "${images}" "${OUTPUT}" ${packer})
endfunction()

# Linkers take one piece of LTO IR per container, and nothing merges LTO IR. So a library of several
# sources is one container per source, back to back, as they would lie in a static library's object.
function(_fatbin_join_parts module)
  _fatbin_get(${module} NAME OUTPUT SOURCE_RECORDS)
  _fatbin_get(${NAME} CALL TOOL WORK)
  _fatbin_refuse(${NAME} "an LTO library of several sources has several containers." INCLUDE_FILE)
  set(parts "")
  foreach(source IN LISTS SOURCE_RECORDS)
    _fatbin_get(${source} FILE STEM FRONT_END)
    if(FRONT_END)
      _fatbin_pack_source(${module} ${source} ${STEM}.fatbin)
      list(APPEND parts ${STEM}.fatbin)
    elseif(FILE MATCHES "\\.(fatbin|o|obj|a|lib)$")
      list(APPEND parts "${FILE}")
    else()
      _fatbin_fail(
        "${CALL}"
        "give '${FILE}' an add_fatbin of its own, and name that in LINK_LIBRARIES."
      )
    endif()
  endforeach()
  list(TRANSFORM parts PREPEND --input= OUTPUT_VARIABLE words)
  _fatbin_write_words(${NAME} parts.words "${words}" word list)
  _fatbin_in_work("${WORK}" "${parts}" parts)
  _fatbin_add_rule(
    ${NAME}
    "joining ${NAME}.fatbin"
    OUTPUT "${OUTPUT}"
    COMMAND "${TOOL}" step concatenate ${word} -o "${OUTPUT}"
    DEPENDS "${TOOL}" "${list}" ${parts}
  )
endfunction()

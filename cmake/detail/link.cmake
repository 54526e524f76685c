include_guard(GLOBAL)

# Gives the device libraries among `targets`, after making sure that the link can use all of each.
function(_fatbin_device_libraries targets out_libraries)
  set(libraries "")
  list(REMOVE_ITEM targets ${name})
  foreach(target IN LISTS targets)
    _fatbin_is_fatbin(${target} is_fatbin)
    if(is_fatbin)
      _fatbin_check_device_library(${target})
      list(APPEND libraries ${target})
    endif()
  endforeach()
  set(${out_libraries} "${libraries}" PARENT_SCOPE)
endfunction()

function(_fatbin_check_device_library library)
  foreach(property IN ITEMS RELOCATABLE LTO ARCHITECTURES)
    get_property(library_${property} TARGET ${library} PROPERTY FATBIN_${property})
  endforeach()
  if(NOT library_RELOCATABLE)
    _fatbin_fail(
      "'${library}' is a finished module, which cannot be linked."
      "Add RELOCATABLE to its add_fatbin."
    )
  endif()
  if((library_LTO AND NOT arg_LTO) OR (arg_LTO AND NOT library_LTO))
    _fatbin_fail(
      "only one of '${name}' and '${library}' has LTO, and nvlink loses code in such a mix."
      "Give LTO to both or to neither."
    )
  endif()
  # A library of ready-made images has no list. The link step looks into its file.
  foreach(arch IN LISTS architectures)
    string(REGEX REPLACE "[af]$" "" plain "${arch}")
    set(has "${library_ARCHITECTURES}")
    if(has AND NOT arch IN_LIST has AND NOT plain IN_LIST has)
      list(JOIN has ", " has)
      _fatbin_fail(
        "the device library '${library}' lacks the architecture ${arch}, and has only ${has}."
        "Add ${arch} to its ARCHITECTURES, or leave it out here."
      )
    endif()
  endforeach()
endfunction()

# nvlink loads <folder>/lib64/libnvvm.so, but conda and the wheels keep that file elsewhere.
function(_fatbin_nvvm_folder out_folder)
  if(CMAKE_HOST_WIN32 OR EXISTS "${toolkit_root}/nvvm/lib64/libnvvm.so")
    set(${out_folder} "${toolkit_root}/nvvm" PARENT_SCOPE)
    return()
  endif()
  _fatbin_toolkit_file(library libnvvm.so libnvvm.so.4)
  if(NOT library)
    _fatbin_fail("LTO needs libnvvm, which is not in ${toolkit_root}. Install CUDA's nvvm package.")
  endif()
  set(folder "${CMAKE_BINARY_DIR}/CMakeFiles/fatbin-nvvm")
  file(MAKE_DIRECTORY "${folder}/lib64")
  file(CREATE_LINK "${library}" "${folder}/lib64/libnvvm.so" SYMBOLIC)
  set(${out_folder} "${folder}" PARENT_SCOPE)
endfunction()

# The words for the link step, and the files that they name, which all architectures share.
function(_fatbin_link_words out_words out_files)
  _fatbin_toolkit_program(nvlink nvlink)
  _fatbin_keyword_list(NVLINK_OPTIONS options)
  set(words "--program=${nvlink}" "--options=${options}")
  set(files "${nvlink}")
  if(arg_LTO)
    _fatbin_nvvm_folder(folder)
    list(APPEND words "--nvvm=${folder}")
  endif()
  if(arg_RELOCATABLE)
    list(APPEND words --relocatable)
  elseif(device_runtime OR (arg_LTO AND toolkit_version VERSION_LESS 12.9))
    # The nvlink of CUDA 12.4 insists on it for LTO, used or not.
    _fatbin_toolkit_file(runtime libcudadevrt.a cudadevrt.lib)
    if(NOT runtime)
      _fatbin_fail("CUDA::cudadevrt is not in ${toolkit_root}. Install CUDA's cudart package.")
    endif()
    list(APPEND words "--device-runtime=${runtime}")
    list(APPEND files "${runtime}")
  endif()
  set(${out_words} ${words} "${compile_options}" "${ptxas_options}" PARENT_SCOPE)
  set(${out_files} "${files}" PARENT_SCOPE)
endfunction()

function(_fatbin_add_link_step output comment arch)
  set(inputs "")
  foreach(source stem IN ZIP_LISTS sources stems)
    if(DEFINED machine_${stem}_${arch})
      list(APPEND inputs "${work}/${machine_${stem}_${arch}}")
    else()
      list(APPEND inputs "${source}")
    endif()
  endforeach()
  list(APPEND inputs ${library_files})
  _fatbin_write_words("${output}.inputs" ${inputs})
  _fatbin_add_step(
    nvlink
    "${output}"
    "${comment}"
    COMMAND "--options-file=${output}.inputs" --arch=${arch} ${link_words}
    DEPENDS "${work}/${output}.inputs" ${inputs} ${link_files}
  )
endfunction()

# Compiles every source as relocatable, links per architecture and packs the results.
function(_fatbin_add_linked_module libraries output)
  if(virtual AND (device_runtime OR NOT arg_LTO))
    list(JOIN virtual ", " asked)
    set(cause "nvlink gives only machine code")
    set(choice "Add LTO to keep the PTX, or NO_PTX to accept this.")
    if(device_runtime)
      set(cause "the driver cannot link PTX with CUDA::cudadevrt")
      set(choice "Name every GPU in ARCHITECTURES, and add NO_PTX.")
    endif()
    if(NOT real)
      _fatbin_fail("no image is left, since ${cause}. ${choice}")
    endif()
    _fatbin_warn(
      "${cause}, so the PTX for ${asked} is not in this fatbin, and newer GPUs cannot run it."
      "${choice}"
    )
    set(virtual "")
    set(architectures "${real}")
  endif()

  foreach(source stem IN ZIP_LISTS sources stems)
    _fatbin_front_end_for("${source}" front_end)
    if(front_end)
      _fatbin_compile_source("${source}" ${stem} "${real}")
    endif()
  endforeach()

  # A device library leaves the libraries that it uses to the final link, which takes each once.
  # The result of that link is no longer relocatable.
  set(library_files "")
  if(NOT arg_RELOCATABLE)
    string(REPLACE "-rdc=true$<SEMICOLON>" "" compile_options "${compile_options}")
    foreach(library IN LISTS libraries)
      _fatbin_file_of(${library} file)
      list(APPEND library_files "${file}")
      add_dependencies(${name} ${library})
    endforeach()
  endif()

  _fatbin_link_words(link_words link_files)
  foreach(arch IN LISTS architectures)
    if(arch IN_LIST real)
      _fatbin_add_link_step("linked-${arch}.cubin" "linking for sm_${arch}" ${arch})
      _fatbin_add_image(${arch} "linked-${arch}.cubin")
    endif()
    if(arch IN_LIST virtual)
      _fatbin_add_link_step("linked-${arch}.ptx" "linking for compute_${arch}" ${arch})
      _fatbin_add_image(${arch} "linked-${arch}.ptx")
    endif()
  endforeach()

  if(arg_RELOCATABLE)
    _fatbin_add_pack_rule(${name} "${output}")
  else()
    _fatbin_add_pack_rule(${name} "${output}" --link)
  endif()
endfunction()

# Linkers take one piece of LTO IR per container, and nothing merges LTO IR. So a library of several
# sources is one container per source, back to back, as they would lie in a static library's object.
function(_fatbin_add_lto_library output)
  _fatbin_refuse("an LTO library of several sources has several containers." INCLUDE_FILE)
  set(parts "")
  foreach(source stem IN ZIP_LISTS sources stems)
    _fatbin_front_end_for("${source}" front_end)
    if(front_end)
      _fatbin_add_single_source("${source}" ${stem} "${work}/${stem}.fatbin")
      list(APPEND parts "${work}/${stem}.fatbin")
    elseif(source MATCHES "\\.fatbin$")
      list(APPEND parts "${source}")
    else()
      _fatbin_fail("give '${source}' an add_fatbin of its own, and name that in LINK_LIBRARIES.")
    endif()
  endforeach()
  _fatbin_write_words(parts.inputs ${parts})
  add_custom_command(
    OUTPUT "${output}"
    COMMAND "${tool}" step concatenate --options-file=parts.inputs -o "${output}"
    DEPENDS "${tool}" "${work}/parts.inputs" ${parts}
    WORKING_DIRECTORY "${work}"
    COMMENT "${name}: joining ${name}.fatbin"
    VERBATIM
  )
endfunction()

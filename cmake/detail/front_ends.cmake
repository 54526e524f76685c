include_guard(GLOBAL)

# A front end is one file, front_end_<id>.cmake. It registers itself with
#
#   _fatbin_register_front_end(<id>
#     [COMPILER]                  COMPILER <id> chooses it for CUDA C++, so it has a preprocessor
#     [DEFAULT_FOR <compiler id>] it is the default where the CUDA language has that compiler,
#                                 and takes the flags and conditions that are meant for that one
#     [EXTENSIONS <.ext>...]      the files that it takes
#     [VALUES <keyword>...]       its own keywords of add_fatbin with one value,
#     [LISTS <keyword>...]        and those with a list of options
#     [VARIABLES <variable>...])  variables that become fields of a fatbin, as they are at the call
#
# and defines these functions:
#
#   _fatbin_prepare_<id>(<name>)
#     Runs once per fatbin that uses it. It refuses keywords that it cannot honour, and finds its
#     tools, which it keeps in the record <name>/<id>. The field PACK_WORDS there goes to the packer.
#   _fatbin_architectures_<id>(<name> <real> <out_real>), if it has GPUs of its own
#     Gives those of the architectures for machine code that it builds, in its own spelling.
#   _fatbin_compile_<id>(<unit> <out_portable> <out_machine>)
#     Adds the rules for one unit of the plan. Gives the image that later stages and the driver's
#     JIT take, and a cubin if the front end makes that itself.
function(_fatbin_register_front_end id)
  set(parts "EXTENSIONS;VALUES;LISTS;VARIABLES")
  cmake_parse_arguments(PARSE_ARGV 1 own "COMPILER" "DEFAULT_FOR" "${parts}")
  _fatbin_define(front_end/${id} HAS_PREPROCESSOR ${own_COMPILER} COMPILER_ID "${own_DEFAULT_FOR}")
  if(own_COMPILER)
    set_property(GLOBAL APPEND PROPERTY _FATBIN_COMPILERS ${id})
  endif()
  foreach(part IN LISTS parts)
    set_property(GLOBAL APPEND PROPERTY _FATBIN_FRONT_END_${part} ${own_${part}})
  endforeach()
  foreach(key IN LISTS own_EXTENSIONS own_VALUES own_LISTS own_DEFAULT_FOR)
    _fatbin_define(front_end/${key} FRONT_END ${id})
  endforeach()
endfunction()

# CMake's name for the compiler that a fatbin's options are written for.
function(_fatbin_compiler_id name out_id)
  _fatbin_get(${name} COMPILER SOURCE_RECORDS FRONT_ENDS)
  _fatbin_get(front_end/${COMPILER} COMPILER_ID)
  if(NOT COMPILER_ID OR (SOURCE_RECORDS AND NOT COMPILER IN_LIST FRONT_ENDS))
    set(COMPILER_ID NVIDIA)
  endif()
  set(${out_id} ${COMPILER_ID} PARENT_SCOPE)
endfunction()

# Is that the compiler of the CUDA language in the fatbin's folder?
function(_fatbin_follows_language name out_result)
  _fatbin_get(${name} FOLDER)
  _fatbin_get("${FOLDER}" LANGUAGE_ID)
  if(NOT FOLDER)
    _fatbin_cuda_language(LANGUAGE_ID)
  endif()
  _fatbin_compiler_id(${name} id)
  string(COMPARE EQUAL "${id}" "${LANGUAGE_ID}" result)
  set(${out_result} ${result} PARENT_SCOPE)
endfunction()

# A keyword of a front end that no source needs would be dropped without a word.
function(_fatbin_announce_idle_keywords name front_ends)
  _fatbin_get(${name} CALL GIVEN)
  foreach(keyword IN LISTS GIVEN)
    _fatbin_get(front_end/${keyword} FRONT_END)
    if(FRONT_END AND NOT FRONT_END IN_LIST front_ends)
      _fatbin_warn("${CALL}" "${keyword} has no effect, since no source needs ${FRONT_END}.")
    endif()
  endforeach()
endfunction()

# For a compiler with host code: a source that includes the unit's own, and instantiates its KERNELS
# by launching them. Gives that as the rules name it, and its path; or else the unit's own source.
function(_fatbin_source_with_kernels unit out_source out_path)
  _fatbin_get(${unit} MODULE NAME SOURCE KERNELS)
  _fatbin_get(${SOURCE} FILE STEM)
  set(${out_source} "${FILE}" PARENT_SCOPE)
  set(${out_path} "${FILE}" PARENT_SCOPE)
  if(KERNELS STREQUAL "")
    return()
  endif()
  _fatbin_get(${NAME} SHARED UP)
  _fatbin_get(${MODULE} PART)
  set(${out_source} ${UP}${STEM}${PART}.kernels.cu PARENT_SCOPE)
  set(${out_path} "${SHARED}/${STEM}${PART}.kernels.cu" PARENT_SCOPE)
  _fatbin_count(${MODULE}/${STEM}/kernels uses)
  if(uses EQUAL 1)
    _fatbin_render(kernel.cu.in template)
    set(text "#include \"${FILE}\"\n")
    set(number 0)
    foreach(kernel IN LISTS KERNELS)
      math(EXPR number "${number} + 1")
      string(CONFIGURE "${template}" instance @ONLY)
      string(APPEND text "${instance}")
    endforeach()
    _fatbin_write_lines(${NAME} ${STEM}${PART}.kernels.cu "${text}")
  endif()
endfunction()

# _fatbin_add_compiler_step(<unit> <step> <program> <how> <out_image> COMMAND <source> <word>...
#                           [DEPENDS <file>...] [MAKES_OPTIX_IR])
# adds the rule of a front end with a preprocessor, with the unit's settings. Gives the PTX or other
# IR, whose extension tells the step what to make.
function(
  _fatbin_add_compiler_step
  unit
  step
  program
  how
  out_image
)
  cmake_parse_arguments(PARSE_ARGV 5 own MAKES_OPTIX_IR "" "COMMAND;DEPENDS")
  _fatbin_get(${unit} MODULE NAME SOURCE ARCH LAYERS)
  _fatbin_get(${SOURCE} FILE STEM PREREQUISITES)
  _fatbin_get(${NAME} LTO IMAGE GENERATED_HEADERS UP)
  set(image "${STEM}.${ARCH}.ptx")
  if(LTO)
    set(image "${STEM}.${ARCH}.ltoir")
  elseif(IMAGE STREQUAL "optix-ir" AND own_MAKES_OPTIX_IR)
    set(image "${STEM}.${ARCH}.optixir")
  endif()
  if(NOT UP STREQUAL "")
    list(APPEND own_COMMAND --variant)
  endif()
  cmake_path(GET FILE FILENAME file_name)
  _fatbin_add_step(
    ${MODULE}
    ${step}
    "${image}"
    "compiling ${file_name} for compute_${ARCH}${how}"
    PREPROCESSES
    LAYERS ${LAYERS}
    COMMAND ${own_COMMAND} --arch=${ARCH} "--program=${program}"
    DEPENDS "${FILE}" "${program}" ${GENERATED_HEADERS} ${PREREQUISITES} ${own_DEPENDS}
  )
  set(${out_image} "${image}" PARENT_SCOPE)
endfunction()

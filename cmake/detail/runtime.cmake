include_guard(GLOBAL)

# The code in runtime/, which is compiled for the target platform and goes into users' programs.

function(_fatbin_runtime_folder out_folder)
  cmake_path(SET folder NORMALIZE "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../../runtime")
  set(${out_folder} "${folder}" PARENT_SCOPE)
endfunction()

# This code is optimised in any build, is not the user's to debug, and must become machine code.
function(_fatbin_runtime_options language out_options)
  set(options -w -O2)
  if(MSVC AND NOT language STREQUAL "CUDA")
    # /O2 is an error beside the /RTC1 of a debug build.
    set(options -w "$<$<NOT:$<CONFIG:Debug>>:/O2>")
  elseif(CMAKE_${language}_COMPILER_ID MATCHES "GNU|Clang")
    list(APPEND options -fno-lto -fno-sanitize=all)
  endif()
  set(${out_options} "${options}" PARENT_SCOPE)
endfunction()

# Adds the object library `name`, which compiles `file` of runtime/ in the first enabled language.
# Of the folder's options, it takes only those that describe the platform.
function(_fatbin_add_runtime_objects call name file)
  _fatbin_source_language("${call}" SOURCE language extension)
  _fatbin_runtime_folder(runtime)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}.dir/${name}.${extension}")
  _fatbin_write("${source}" "#include \"${file}\"\n"
  )
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${source}")

  _fatbin_get_target(${name} COMPILE_OPTIONS)
  list(FILTER COMPILE_OPTIONS INCLUDE REGEX "^(-m[^l]|--target=|--sysroot=|-fcf-protection)[^>]*$")
  _fatbin_runtime_options(${language} options)
  list(APPEND COMPILE_OPTIONS ${options})
  set_property(TARGET ${name} PROPERTY COMPILE_OPTIONS "${COMPILE_OPTIONS}")
  set_property(TARGET ${name} PROPERTY INCLUDE_DIRECTORIES "${runtime}")
  set_property(TARGET ${name} PROPERTY POSITION_INDEPENDENT_CODE ON)
  set_property(TARGET ${name} PROPERTY FOLDER Fatbin)
  foreach(
    property
    IN
    ITEMS
      LINK_LIBRARIES
      UNITY_BUILD
      AUTOMOC
      AUTOUIC
      AUTORCC
      COMPILE_WARNING_AS_ERROR
      INTERPROCEDURAL_OPTIMIZATION
      CUDA_SEPARABLE_COMPILATION
      ${language}_CLANG_TIDY
      ${language}_CPPCHECK
      ${language}_CPPLINT
      ${language}_INCLUDE_WHAT_YOU_USE
  )
    set_property(TARGET ${name} PROPERTY ${property})
  endforeach()
  set_target_properties(${name} PROPERTIES C_STANDARD 99 CXX_SCAN_FOR_MODULES OFF)
endfunction()

# The options of objcopy that leave only the decoder's names, and those that compilers share among
# objects, to be seen. The decoder's become weak, since each static library has a copy.
function(_fatbin_hiding_options out_options)
  set(options "fatbin2_*" "_Z*" "__*" "DW.ref.*")
  list(TRANSFORM options PREPEND --keep-global-symbol=)
  # These are hooks, which the user's code may define for its own zstd.
  foreach(hook IN ITEMS begin end)
    list(APPEND options --redefine-sym=ZSTD_trace_decompress_${hook}=no_decoding_hook_${hook})
  endforeach()
  set(${out_options} --wildcard ${options} "--weaken-symbol=fatbin2_*" PARENT_SCOPE)
endfunction()

# Can `archive` be hidden in an object that links into a shared library?
function(_fatbin_can_hide archive folder out_result)
  set(${out_result} FALSE PARENT_SCOPE)
  _fatbin_hiding_options(hiding)
  set(needed ZSTD_decompressDCtx)
  # The first two make an empty object, from which lld learns the machine.
  foreach(
    command
    IN
    ITEMS
      "${CMAKE_LINKER};-r;--whole-archive;${archive};-o;probe.o"
      "${CMAKE_OBJCOPY};--only-section=.note.GNU-stack;--strip-all;probe.o;empty.o"
      "${CMAKE_LINKER};-r;-u;${needed};empty.o;${archive};-o;probe.o"
      "${CMAKE_OBJCOPY};${hiding};--keep-global-symbol=${needed};probe.o"
      "${CMAKE_LINKER};-shared;-z;text;--defsym=probe=${needed};probe.o;-o;probe.so"
  )
    execute_process(
      COMMAND ${command}
      WORKING_DIRECTORY "${folder}"
      RESULT_VARIABLE status
      OUTPUT_QUIET
      ERROR_QUIET
    )
    if(NOT status EQUAL 0)
      return()
    endif()
  endforeach()
  file(REMOVE "${folder}/empty.o" "${folder}/probe.o" "${folder}/probe.so")
  set(${out_result} TRUE PARENT_SCOPE)
endfunction()

# The static zstd that the decoder can keep to itself, or nothing. A library that the user has named
# is taken as it is.
function(_fatbin_private_zstd folder out_archive)
  set(${out_archive} "" PARENT_SCOPE)
  set(archive "${FATBIN_ZSTD_LIBRARY}")
  _fatbin_variables(found _FATBIN_ZSTD_LIBRARY_FOUND)
  if(archive STREQUAL found)
    cmake_path(REPLACE_EXTENSION archive .a)
  elseif(NOT archive MATCHES "\\.a$")
    return()
  endif()
  if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    set(reason "zstd can be hidden only in ELF files")
  elseif(NOT EXISTS "${archive}")
    set(reason "there is no ${archive}")
  else()
    _fatbin_can_hide("${archive}" "${folder}" can_hide)
    if(can_hide)
      set(${out_archive} "${archive}" PARENT_SCOPE)
      return()
    endif()
    set(reason "CMAKE_LINKER and CMAKE_OBJCOPY cannot hide ${archive} in a shared library")
  endif()
  message(STATUS "Fatbin: SOLID links ${FATBIN_ZSTD_LIBRARY}, since ${reason}.")
endfunction()

# Defines the record `decoder`: the target that is its OWNER, its OBJECT, and whether that HAS_ZSTD.
function(_fatbin_add_decoder call)
  _fatbin_require_zstd()
  _fatbin_add_runtime_objects("${call}" fatbin.decoder pack.c)
  target_include_directories(fatbin.decoder PRIVATE "${FATBIN_ZSTD_INCLUDE_DIR}")
  set(compiled "$<TARGET_OBJECTS:fatbin.decoder>")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/fatbin.decoder.dir")
  _fatbin_private_zstd("${folder}" archive)
  if(archive STREQUAL "")
    _fatbin_define(decoder OWNER fatbin.decoder OBJECT "${compiled}" HAS_ZSTD FALSE)
    return()
  endif()

  _fatbin_config_folder(config)
  _fatbin_make_folder("${folder}${config}")
  set(object "${folder}${config}/fatbin_decoder.o")
  _fatbin_hiding_options(hiding)
  add_custom_command(
    OUTPUT "${object}"
    COMMAND "${CMAKE_LINKER}" -r "${compiled}" "${archive}" -o "${object}.open"
    COMMAND "${CMAKE_OBJCOPY}" ${hiding} "${object}.open" "${object}"
    BYPRODUCTS "${object}.open"
    DEPENDS fatbin.decoder "${compiled}" "${archive}"
    COMMENT "Linking the decoder of solid packs"
    VERBATIM
  )
  _fatbin_add_owner(fatbin.decoder.link)
  target_sources(fatbin.decoder.link PRIVATE "${object}")
  _fatbin_define(decoder OWNER fatbin.decoder.link OBJECT "${object}" HAS_ZSTD TRUE)
endfunction()

# Lets the code of `target` call what runtime/pack.h declares. The decoder becomes one of the
# target's own objects, so an installed static library needs no other target.
#
# An object library can hold no ready-made object, and its objects may be used or installed without
# what it links. It gets only zstd, and its code includes pack.c with FATBIN_PACK_API as `static`.
function(_fatbin_link_decoder target)
  _fatbin_count(decoder/${target} uses)
  if(uses GREATER 1)
    return()
  endif()
  _fatbin_get_target(${target} TYPE)
  if(TYPE STREQUAL "OBJECT_LIBRARY")
    _fatbin_link_zstd(${target})
    return()
  endif()

  if(NOT TARGET fatbin.decoder)
    _fatbin_add_decoder("SOLID in ${target}")
  endif()
  _fatbin_get(decoder OWNER OBJECT HAS_ZSTD)
  target_sources(${target} PRIVATE "${OBJECT}")
  _fatbin_order(${target} ${OWNER})
  if(HAS_ZSTD)
    _fatbin_expand_configs("${OBJECT}" objects)
    set(in_target TARGET_DIRECTORY ${target} PROPERTIES)
    set_source_files_properties(
      ${objects}
      ${in_target}
      GENERATED
      TRUE
      EXTERNAL_OBJECT
      TRUE
    )
  else()
    _fatbin_link_zstd(${target})
  endif()
endfunction()

function(_fatbin_link_zstd target)
  _fatbin_require_zstd()
  # Properties, since target_link_libraries would have to match the signature that the user chose.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${FATBIN_ZSTD_LIBRARY}")
  _fatbin_get_target(${target} TYPE)
  if(TYPE MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(
      TARGET ${target}
      APPEND
      PROPERTY
        INTERFACE_LINK_LIBRARIES
          "$<BUILD_INTERFACE:${FATBIN_ZSTD_LIBRARY}>$<INSTALL_INTERFACE:zstd>"
    )
  endif()
endfunction()

# The code of runtime/ that embedded fatbins need. The planner's scripts call the last two functions.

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

# Of the folder's options, the decoder takes only those that describe the platform.
function(_fatbin_add_decoder_objects name language extension)
  _fatbin_runtime_folder(runtime)
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${name}.dir/${name}${extension}")
  file(CONFIGURE OUTPUT "${source}" CONTENT "#include \"pack.c\"\n")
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

# The property _FATBIN_OBJECT of fatbin.decoder names the result. It has zstd in it if there is a
# target fatbin.decoder.link.
function(_fatbin_add_decoder language extension)
  _fatbin_add_decoder_objects(fatbin.decoder ${language} ${extension})
  target_include_directories(fatbin.decoder PRIVATE "${FATBIN_ZSTD_INCLUDE_DIR}")
  set(compiled "$<TARGET_OBJECTS:fatbin.decoder>")
  set_property(TARGET fatbin.decoder PROPERTY _FATBIN_OBJECT "${compiled}")
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/fatbin.decoder.dir")
  _fatbin_private_zstd("${folder}" archive)
  if(archive STREQUAL "")
    return()
  endif()

  _fatbin_config_folder(config)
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
  add_custom_target(fatbin.decoder.link SOURCES "${object}")
  set_property(TARGET fatbin.decoder.link PROPERTY FOLDER Fatbin)
  set_property(TARGET fatbin.decoder PROPERTY _FATBIN_OBJECT "${object}")
endfunction()

# Through properties, since target_link_libraries would have to match the signature that the user
# chose. `passed_on` is what the users of a static library get.
function(_fatbin_link_privately target library passed_on)
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "${library}")
  _fatbin_get_target(${target} TYPE)
  if(TYPE MATCHES "^(STATIC|OBJECT)_LIBRARY$")
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "${passed_on}")
  endif()
endfunction()

# Lets the source `unpacker` call what runtime/pack.h declares. The decoder becomes one of the
# target's own objects, so an installed static library needs no other target.
#
# An object library can hold no ready-made object, and its objects may be used or installed without
# what it links. It gets only zstd, and its unpacker includes pack.c.
function(_fatbin_use_decoder target unpacker language)
  _fatbin_require_zstd()
  _fatbin_runtime_folder(includes)
  _fatbin_get_target(${target} TYPE)
  set(in_target TARGET_DIRECTORY ${target} PROPERTIES)
  if(TYPE STREQUAL "OBJECT_LIBRARY")
    list(APPEND includes "${FATBIN_ZSTD_INCLUDE_DIR}")
    _fatbin_runtime_options(${language} options)
    set_source_files_properties("${unpacker}" ${in_target} COMPILE_OPTIONS "${options}")
  elseif(NOT TARGET fatbin.decoder)
    cmake_path(GET unpacker EXTENSION LAST_ONLY extension)
    _fatbin_add_decoder(${language} ${extension})
  endif()
  set_source_files_properties("${unpacker}" ${in_target} INCLUDE_DIRECTORIES "${includes}")
  _fatbin_count(decoder/${target} uses)
  if(uses GREATER 1)
    return()
  endif()

  if(NOT TYPE STREQUAL "OBJECT_LIBRARY")
    get_target_property(object fatbin.decoder _FATBIN_OBJECT)
    target_sources(${target} PRIVATE "${object}")
    if(TARGET fatbin.decoder.link)
      add_dependencies(${target} fatbin.decoder.link)
      _fatbin_prepare_output("${object}" objects)
      set(as_object GENERATED TRUE EXTERNAL_OBJECT TRUE)
      set_source_files_properties(${objects} ${in_target} ${as_object})
      return()
    endif()
    add_dependencies(${target} fatbin.decoder)
  endif()
  set(passed_on "$<BUILD_INTERFACE:${FATBIN_ZSTD_LIBRARY}>$<INSTALL_INTERFACE:zstd>")
  _fatbin_link_privately(${target} "${FATBIN_ZSTD_LIBRARY}" "${passed_on}")
endfunction()

# Lets `target` use runtime/module/, which opens the driver with dlopen.
function(_fatbin_use_module_runtime target)
  _fatbin_runtime_folder(runtime)
  target_include_directories(${target} SYSTEM PRIVATE "${runtime}/module")
  _fatbin_get_global(ENABLED_LANGUAGES)
  if(CMAKE_DL_LIBS AND ENABLED_LANGUAGES MATCHES "CXX|CUDA")
    _fatbin_link_privately(${target} "${CMAKE_DL_LIBS}" "$<LINK_ONLY:${CMAKE_DL_LIBS}>")
  endif()
endfunction()

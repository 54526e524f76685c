# Builds runtime/loader, for the tool itself and for a project that builds for another processor.

# The compiler for the target platform, with no option of the project's own: the loader runs before
# any sanitizer or profiler has started.
function(_fatbin_loader_compiler out_command)
  set(command "")
  foreach(language IN ITEMS C CXX)
    _fatbin_variables(id CMAKE_${language}_COMPILER_ID)
    if(NOT command AND id MATCHES "GNU|Clang")
      separate_arguments(words NATIVE_COMMAND "${CMAKE_${language}_COMPILER_ARG1}")
      set(command "${CMAKE_${language}_COMPILER}" ${words})
      if(id MATCHES "Clang" AND CMAKE_${language}_COMPILER_TARGET)
        list(APPEND command --target=${CMAKE_${language}_COMPILER_TARGET})
      endif()
    endif()
  endforeach()
  if(command AND CMAKE_SYSROOT)
    list(APPEND command "--sysroot=${CMAKE_SYSROOT}")
  endif()
  set(${out_command} "${command}" PARENT_SCOPE)
endfunction()

# Why it cannot be built here, or nothing.
function(_fatbin_loader_obstacle out_reason)
  _fatbin_target_triple(triple)
  _fatbin_loader_compiler(compiler)
  cmake_path(REPLACE_EXTENSION FATBIN_ZSTD_LIBRARY .a OUTPUT_VARIABLE archive)
  set(reason "")
  if(NOT triple MATCHES "-linux$")
    set(reason "it needs ELF files for x86-64 or aarch64")
  elseif(NOT compiler)
    set(reason "it needs GCC or Clang for C or C++")
  elseif(NOT EXISTS "${archive}")
    set(reason "it needs a static zstd, and there is no ${archive}")
  endif()
  set(${out_reason} "${reason}" PARENT_SCOPE)
endfunction()

# Adds the rule for `output`. `part` is whole, without_decoder or decoder.
function(_fatbin_add_loader part output)
  _fatbin_runtime_folder(runtime)
  _fatbin_target_triple(triple)
  _fatbin_loader_compiler(compiler)
  cmake_path(REPLACE_EXTENSION FATBIN_ZSTD_LIBRARY .a OUTPUT_VARIABLE archive)
  set(options "-std=gnu11;-D_GNU_SOURCE;-Os;-fPIC;-fvisibility=hidden;-ffunction-sections")
  # It relocates itself, and a stack protector would need a relocation before that.
  list(APPEND options "-fno-stack-protector;-fno-asynchronous-unwind-tables;-shared;-nostdlib;-s")
  list(APPEND options -Wl,-z,noseparate-code,-z,now,-z,relro,-z,noexecstack,-z,text)
  list(APPEND options -Wl,--gc-sections,-Bsymbolic,--exclude-libs,ALL,--build-id=none)
  if(triple MATCHES "^x86_64")
    list(APPEND options -fcf-protection -Wl,-z,max-page-size=4096)
  else()
    list(APPEND options -mbranch-protection=standard -mno-outline-atomics)
    list(APPEND options -Wl,-z,max-page-size=65536,-z,common-page-size=65536)
  endif()

  set(sources start.c image.c door.c modules.c)
  if(part STREQUAL "whole")
    list(APPEND sources decoder.c)
    list(APPEND options -DFATBIN_OWN_DECODER)
  elseif(part STREQUAL "decoder")
    set(sources decoder.c)
  endif()
  list(TRANSFORM sources PREPEND "${runtime}/loader/")
  # g++ forgets the language after each file.
  list(TRANSFORM sources PREPEND "-xc;" OUTPUT_VARIABLE as_c)
  file(GLOB others "${runtime}/pack*" "${runtime}/loader/*.h")
  add_custom_command(
    OUTPUT "${output}"
    COMMAND
      ${compiler} ${options} "-I${FATBIN_ZSTD_INCLUDE_DIR}" ${as_c} -xnone "${archive}" -lgcc -o
      "${output}"
    DEPENDS ${sources} ${others} "${archive}"
    COMMENT "Building the loader of solid packs (${part})"
    VERBATIM
  )
endfunction()

# A target for another processor needs a loader of its own, which this adds to the tool's options.
function(_fatbin_prepare_solid call target out_words)
  _fatbin_runtime_folder(runtime)
  set_property(TARGET ${target} APPEND PROPERTY INCLUDE_DIRECTORIES "${runtime}/loader/include")
  _fatbin_target_triple(triple)
  set(words "${${out_words}}")
  if(NOT "--solid" IN_LIST words)
    message(
      STATUS
      "Fatbin: ${target} is compressed in the ordinary way, not SOLID: "
      "it needs ELF files for x86-64 or aarch64."
    )
  elseif(NOT CMAKE_HOST_LINUX OR NOT triple MATCHES "^${CMAKE_HOST_SYSTEM_PROCESSOR}-")
    set(loader "${CMAKE_BINARY_DIR}/fatbin_loader.so")
    if(NOT TARGET fatbin.loader)
      _fatbin_require_zstd()
      _fatbin_loader_obstacle(obstacle)
      if(obstacle)
        _fatbin_fail("${call}" "the loader of SOLID cannot be built, since ${obstacle}.")
      endif()
      _fatbin_add_loader(whole "${loader}")
      add_custom_target(fatbin.loader DEPENDS "${loader}")
    endif()
    add_dependencies(${target} fatbin.loader)
    list(APPEND words "--loader=${loader}")
  endif()
  set(${out_words} "${words}" PARENT_SCOPE)
endfunction()

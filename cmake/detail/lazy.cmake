include_guard(GLOBAL)

# Links a target with runtime/lazy, which registers its CUDA modules on first use.

# Why that cannot be done in this project, or nothing.
function(_fatbin_lazy_obstacle out_reason)
  _fatbin_variables(
    versions
    CMAKE_CUDA_COMPILER_TOOLKIT_VERSION
    CUDAToolkit_VERSION
  )
  string(REGEX MATCH "^[0-9]+" major "${versions}")
  _fatbin_target_triple(triple)
  set(reason "")
  if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" OR NOT triple MATCHES "^(x86_64|aarch64)")
    set(reason "it needs ELF files for x86-64 or aarch64")
  elseif(major AND NOT major MATCHES "^1[23]$")
    set(reason "it knows the runtimes of CUDA 12 and 13, and this is CUDA ${major}")
  endif()
  set(${out_reason} "${reason}" PARENT_SCOPE)
endfunction()

# The functions of the CUDA runtime that runtime/lazy stands in for.
function(_fatbin_wrapped_functions out_names)
  _fatbin_runtime_folder(runtime)
  set(names "")
  foreach(file IN ITEMS "${runtime}/lazy/calls.c" "${runtime}/lazy/registration.c")
    file(READ "${file}" text)
    string(
      REGEX MATCHALL "(\nWRAP[A-Z_]*\\(|__wrap_)_*cuda[A-Za-z0-9_]+(, _pt[a-z]+)?"
      uses
      "${text}"
    )
    foreach(use IN LISTS uses)
      string(REGEX MATCH "(\\(|__wrap_)(_*cuda[A-Za-z0-9_]+)(, (_pt[a-z]+))?" use "${use}")
      list(APPEND names "${CMAKE_MATCH_2}" "${CMAKE_MATCH_2}${CMAKE_MATCH_4}")
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES names)
  set(${out_names} "${names}" PARENT_SCOPE)
endfunction()

# The runtime is in force where the generator expression `condition` is 1. Gives whether it can be.
function(_fatbin_link_lazy_runtime call target condition out_linked)
  _fatbin_runtime_folder(runtime)
  set_property(TARGET ${target} APPEND PROPERTY INCLUDE_DIRECTORIES "${runtime}/lazy/include")
  _fatbin_lazy_obstacle(reason)
  if(NOT reason STREQUAL "")
    message(STATUS "Fatbin: ${target} is compressed in the ordinary way, not SOLID: ${reason}.")
    set(${out_linked} FALSE PARENT_SCOPE)
    return()
  endif()

  if(NOT TARGET fatbin.lazy)
    _fatbin_add_runtime_objects("${call}" fatbin.lazy lazy/all.c)
  endif()
  _fatbin_link_decoder(${target})
  target_sources(${target} PRIVATE "$<${condition}:$<TARGET_OBJECTS:fatbin.lazy>>")
  _fatbin_wrapped_functions(options)
  list(TRANSFORM options REPLACE ".+" "$<${condition}:$<HOST_LINK:LINKER:--wrap=\\0>>")
  target_link_options(${target} PRIVATE ${options})
  # Before glibc 2.34, threads are a library of their own.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES "$<$<PLATFORM_ID:Linux>:pthread>")
  set(${out_linked} TRUE PARENT_SCOPE)
endfunction()

include_guard(GLOBAL)

# CMake lists in compile_commands.json only what it could compile itself. So the kernels are sources
# of a target that is never built, in a folder whose rule for compiling is a command of clang.

function(_fatbin_prepare_editors)
  if(CMAKE_EXPORT_COMPILE_COMMANDS AND NOT TARGET fatbin.editors)
    add_subdirectory(
      "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/editor"
      "${CMAKE_BINARY_DIR}/CMakeFiles/fatbin-editors"
      EXCLUDE_FROM_ALL
    )
  endif()
endfunction()

function(_fatbin_quoted_lines option list out_expression)
  set(items "$<FILTER:${list},INCLUDE,.>")
  set(
    ${out_expression}
    "$<$<NOT:$<STREQUAL:${items},>>:'${option}$<JOIN:${items},'\n'${option}>'\n>"
    PARENT_SCOPE
  )
endfunction()

# The flags are in a response file, since only the fatbin's own folder can evaluate them.
function(_fatbin_show_to_editors module)
  if(NOT CMAKE_EXPORT_COMPILE_COMMANDS OR NOT TARGET fatbin.editors)
    return()
  endif()
  _fatbin_get(${module} NAME WORK)
  _fatbin_get(${NAME} TOOLKIT COMPILER SOURCE_RECORDS)
  _fatbin_get(${TOOLKIT} ROOT)
  _fatbin_refer(${NAME} INCLUDES includes)
  _fatbin_refer(${NAME} DEFINITIONS definitions)
  _fatbin_refer(${NAME} OPTIONS options)
  _fatbin_toolkit_file(${TOOLKIT} headers include/cuda_runtime.h)
  cmake_path(GET headers PARENT_PATH headers)
  _fatbin_get_target(fatbin.editors _FATBIN_LANGUAGE)

  foreach(source IN LISTS SOURCE_RECORDS)
    _fatbin_get(${source} FILE STEM FRONT_END LAYER)
    _fatbin_count("editors/${FILE}" uses)
    if(NOT FRONT_END STREQUAL COMPILER OR uses GREATER 1 OR FILE MATCHES "\\$<")
      continue()
    endif()
    _fatbin_get(${NAME}/${LAYER} INCLUDES DEFINITIONS OPTIONS)
    set(text "'--cuda-path=${ROOT}'\n'-isystem${headers}'\n'-isystem${headers}/cccl'\n-std=c++17\n")
    set(fields INCLUDES DEFINITIONS OPTIONS)
    set(shared "${includes};${definitions};${options}")
    set(prefixes "-I;-D;")
    foreach(field for_all prefix IN ZIP_LISTS fields shared prefixes)
      string(MAKE_C_IDENTIFIER "EDITOR_${STEM}_${field}" key)
      _fatbin_decide_for_cuda("${${field}}" own)
      _fatbin_provide(${NAME} ${key} "${own}")
      _fatbin_refer(${NAME} ${key} own)
      set(list "${own};${for_all}")
      if(field STREQUAL "OPTIONS")
        set(list "$<FILTER:${for_all};${own},INCLUDE,^-([DUI].|std=)>")
      endif()
      _fatbin_quoted_lines("${prefix}" "${list}" lines)
      string(APPEND text "${lines}")
    endforeach()
    _fatbin_write_lines(${module} ${STEM}.clang "${text}")

    target_sources(fatbin.editors PRIVATE "${FILE}")
    set(properties LANGUAGE ${_FATBIN_LANGUAGE} COMPILE_OPTIONS "@${WORK}/${STEM}.clang")
    if(NOT EXISTS "${FILE}")
      list(APPEND properties GENERATED TRUE)
    endif()
    set_source_files_properties("${FILE}" TARGET_DIRECTORY fatbin.editors PROPERTIES ${properties})
  endforeach()
endfunction()

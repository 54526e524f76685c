find_package(Threads REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
include("${PROJECT_SOURCE_DIR}/cmake/detail/codecs.cmake")
_fatbin_find_codec(zstd REQUIRED)
_fatbin_find_codec(lz4 REQUIRED)

file(GLOB templates CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/templates/*.in")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
set(template_rows "")
foreach(template IN LISTS templates)
  cmake_path(GET template FILENAME file_name)
  file(READ "${template}" text)
  string(APPEND template_rows "      {\"${file_name}\", R\"template(${text})template\"},\n")
endforeach()
configure_file(embed/templates.cpp.in templates.cpp @ONLY)

_fatbin_target_triple(host_triple)

function(fatbin_configure_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/tool")
  target_compile_definitions(
    ${target}
    PRIVATE FATBIN_VERSION="${PROJECT_VERSION}" FATBIN_HOST_TRIPLE="${host_triple}"
  )
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:fmt::fmt-header-only>)
  set_target_properties(
    ${target}
    PROPERTIES
      POSITION_INDEPENDENT_CODE ON
      CXX_VISIBILITY_PRESET hidden
      VISIBILITY_INLINES_HIDDEN ON
      CXX_SCAN_FOR_MODULES OFF
  )
  if(PROJECT_IS_TOP_LEVEL AND NOT MSVC)
    target_compile_options(
      ${target}
      PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow
    )
  endif()
endfunction()

# What the C API needs, too.
add_library(
  fatbin_core
  OBJECT
  container/container.cpp
  container/entry.cpp
  container/group.cpp
  container/host_file.cpp
  container/input.cpp
  container/pack_options.cpp
  container/packer.cpp
  container/solid.cpp
  image/arch.cpp
  image/compatibility.cpp
  image/cubin.cpp
  image/kind.cpp
  image/ptx.cpp
  object/archive.cpp
  object/coff_reader.cpp
  object/elf_reader.cpp
  support/bytes.cpp
  support/codec.cpp
  support/file.cpp
  support/format.cpp
  support/parallel.cpp
  support/platform_$<IF:$<BOOL:${WIN32}>,windows,posix>.cpp
  support/text.cpp
)
fatbin_configure_target(fatbin_core)
target_link_libraries(fatbin_core PUBLIC Fatbin::zstd Fatbin::lz4 Threads::Threads ${CMAKE_DL_LIBS})

add_library(
  fatbin_internal
  STATIC
  cli/arguments.cpp
  cli/embed_command.cpp
  cli/image_spec.cpp
  cli/pack_command.cpp
  cli/step_commands.cpp
  embed/as_object.cpp
  embed/as_text.cpp
  embed/embedding.cpp
  embed/include_file.cpp
  embed/template.cpp
  object/coff_writer.cpp
  object/elf_writer.cpp
  object/target.cpp
  steps/compile_options.cpp
  steps/nvcc.cpp
  steps/ptxas.cpp
  steps/step.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/templates.cpp"
)
fatbin_configure_target(fatbin_internal)
target_link_libraries(fatbin_internal PUBLIC fatbin_core PRIVATE nlohmann_json::nlohmann_json)

add_executable(fatbin_tool cli/main.cpp)
add_executable(Fatbin::fatbin ALIAS fatbin_tool)
fatbin_configure_target(fatbin_tool)
target_link_libraries(fatbin_tool PRIVATE fatbin_internal)
set_target_properties(fatbin_tool PROPERTIES OUTPUT_NAME fatbin EXPORT_NAME fatbin)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Loading the shared C++ library takes longer than packing a small kernel.
  target_link_options(fatbin_tool PRIVATE -static-libstdc++ -static-libgcc)
endif()

find_package(Threads REQUIRED)
include(dependencies/find.cmake)

# The C API is not a part of the program that is being debugged.
if(NOT PROJECT_IS_TOP_LEVEL)
  set_property(DIRECTORY APPEND PROPERTY COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU,Clang>:-O2>)
endif()

_fatbin_target_triple(host_triple)

function(fatbin_configure_target target)
  target_compile_features(${target} PRIVATE cxx_std_20)
  target_include_directories(
    ${target}
    PRIVATE "${Fatbin_SOURCE_DIR}/tool" "${Fatbin_SOURCE_DIR}/runtime"
  )
  target_compile_definitions(
    ${target}
    PRIVATE FATBIN_VERSION="${PROJECT_VERSION}" FATBIN_HOST_TRIPLE="${host_triple}"
  )
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:Fatbin::fmt>)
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
    # GCC 12 finds overlaps in std::string's own operator+ (its bug 105651).
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
  endif()
endfunction()

# Most of a file's time goes to the standard library's templates, so the sources that match a
# pattern are compiled as one, and their file-local names must differ. A source's last batch counts.
# CMAKE_UNITY_BUILD=OFF keeps them apart, which makes the build after a small edit quicker.
function(fatbin_compile_together target batch pattern)
  if(DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources INCLUDE REGEX "${pattern}")
  set_source_files_properties(${sources} PROPERTIES UNITY_GROUP ${batch})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

# The archive comes first, so that the tool needs nothing of a shared library that follows it.
function(_fatbin_link_statically_if_possible key)
  cmake_path(REPLACE_EXTENSION FATBIN_${key}_LIBRARY .a OUTPUT_VARIABLE archive)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF" AND EXISTS "${archive}")
    target_link_libraries(fatbin_internal PUBLIC "${archive}")
  endif()
endfunction()

# What the C API needs, too.
add_library(
  fatbin_core
  OBJECT
  ../runtime/pack.c
  container/bare.cpp
  container/container.cpp
  container/directory.cpp
  container/entry.cpp
  container/group.cpp
  container/host_file.cpp
  container/input.cpp
  container/offload.cpp
  container/pack_options.cpp
  container/packer.cpp
  container/search.cpp
  container/solid.cpp
  container/wrappers.cpp
  image/arch.cpp
  image/compatibility.cpp
  image/cubin.cpp
  image/definitions.cpp
  image/gpus.cpp
  image/kind.cpp
  image/lasting_symbol.cpp
  image/optix.cpp
  image/ptx.cpp
  image/ptx_facts.cpp
  image/tileir.cpp
  object/archive.cpp
  object/coff_reader.cpp
  object/elf_reader.cpp
  support/bytes.cpp
  support/codec.cpp
  support/error.cpp
  support/file.cpp
  support/format.cpp
  support/parallel.cpp
  support/process.cpp
  support/platform_$<IF:$<BOOL:${WIN32}>,windows,posix>.cpp
  support/temporary.cpp
  support/text.cpp
  support/words.cpp
)
set_source_files_properties(
  ../runtime/pack.c
  PROPERTIES
    LANGUAGE CXX
    COMPILE_DEFINITIONS [[FATBIN_VERSION1_HEADER="container/solid/version1.h"]]
)
fatbin_configure_target(fatbin_core)
fatbin_compile_together(fatbin_core container "^container/")
# The macros of the platform's headers stay out of the rest.
fatbin_compile_together(fatbin_core base "^(image|object|support)/[a-z0-9_]+\\.cpp$")
target_link_libraries(fatbin_core PUBLIC Fatbin::zstd Fatbin::lz4 Threads::Threads ${CMAKE_DL_LIBS})

add_subdirectory(nvfatbin)

# A subproject has got its tool while configuring.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

file(
  GLOB templates
  CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/templates/*.in"
  "${PROJECT_SOURCE_DIR}/runtime/pack.c"
  "${PROJECT_SOURCE_DIR}/runtime/*.h"
  "${PROJECT_SOURCE_DIR}/runtime/module/fatbin/*.hpp"
)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${templates})
set(template_rows "")
foreach(template IN LISTS templates)
  cmake_path(GET template FILENAME file_name)
  file(READ "${template}" text)
  # MSVC limits the length of one literal.
  string(REPLACE "\n}\n" "\n}\n)template\" R\"template(" text "${text}")
  string(APPEND template_rows "      {\"${file_name}\", R\"template(${text})template\"},\n")
endforeach()
configure_file(embed/templates.cpp.in templates.cpp @ONLY)

add_library(
  fatbin_internal
  STATIC
  cli/arguments.cpp
  cli/check_command.cpp
  cli/common_options.cpp
  cli/completion_command.cpp
  cli/embed_command.cpp
  cli/extract_commands.cpp
  cli/help.cpp
  cli/image_spec.cpp
  cli/list_commands.cpp
  cli/manual_command.cpp
  cli/nvrtc_command.cpp
  cli/pack_command.cpp
  cli/plan_command.cpp
  cli/same_ptx_command.cpp
  cli/shrink_command.cpp
  cli/step_commands.cpp
  cli/step_pack.cpp
  container/note.cpp
  container/selection.cpp
  container/solid/code.cpp
  container/solid/cubin_stream.cpp
  container/solid/leaders.cpp
  container/solid/ptx_stream.cpp
  container/solid/writer.cpp
  container/variant_list.cpp
  cuda/driver.cpp
  cuda/headers.cpp
  cuda/nvrtc.cpp
  cuda/nvrtc_options.cpp
  cuda/toolkit.cpp
  embed/as_object.cpp
  embed/as_text.cpp
  embed/embedding.cpp
  embed/include_file.cpp
  embed/tables.cpp
  embed/template.cpp
  image/cubin_facts.cpp
  image/debug_data.cpp
  inspect/amounts.cpp
  inspect/breakdown.cpp
  inspect/coverage.cpp
  inspect/device_code.cpp
  inspect/diff.cpp
  inspect/history.cpp
  inspect/kernel_costs.cpp
  inspect/kernels.cpp
  inspect/list.cpp
  inspect/load.cpp
  inspect/modules.cpp
  inspect/optix.cpp
  inspect/prediction.cpp
  inspect/report.cpp
  inspect/rewrite.cpp
  inspect/same_ptx.cpp
  inspect/symbols.cpp
  inspect/totals.cpp
  inspect/treemap.cpp
  inspect/vendor.cpp
  inspect/verify.cpp
  object/coff_writer.cpp
  object/edited_file.cpp
  object/elf_writer.cpp
  object/target.cpp
  package/folder.cpp
  package/listing.cpp
  package/record.cpp
  package/wheel.cpp
  plan/answers.cpp
  plan/architectures.cpp
  plan/checks.cpp
  plan/context.cpp
  plan/editors.cpp
  plan/embedding.cpp
  plan/embedding_rules.cpp
  plan/expressions.cpp
  plan/finishing.cpp
  plan/flags.cpp
  plan/front_ends.cpp
  plan/graph.cpp
  plan/keywords.cpp
  plan/modules.cpp
  plan/options.cpp
  plan/plan.cpp
  plan/request.cpp
  plan/rule_writer.cpp
  plan/rules.cpp
  plan/script.cpp
  plan/settings.cpp
  plan/tools.cpp
  plan/variants.cpp
  rewrite/annex.cpp
  rewrite/coff.cpp
  rewrite/destinations.cpp
  rewrite/elf_object.cpp
  rewrite/elf_sections.cpp
  rewrite/header_room.cpp
  rewrite/imports.cpp
  rewrite/in_place.cpp
  rewrite/linked_elf.cpp
  rewrite/loader_image.cpp
  rewrite/loader_site.cpp
  rewrite/mentions.cpp
  rewrite/own_loader.cpp
  rewrite/packable.cpp
  rewrite/pointers.cpp
  rewrite/progress.cpp
  rewrite/replacements.cpp
  rewrite/segments.cpp
  rewrite/shared_decoder.cpp
  rewrite/slot_references.cpp
  rewrite/slots.cpp
  rewrite/storing.cpp
  shrink/assemble.cpp
  shrink/assembly.cpp
  shrink/batch.cpp
  shrink/choice.cpp
  shrink/oldest_driver.cpp
  shrink/outcome.cpp
  shrink/shrink.cpp
  shrink/strip.cpp
  shrink/verify.cpp
  steps/clang.cpp
  steps/clang_options.cpp
  steps/compile_options.cpp
  steps/depfile.cpp
  steps/gpu_test.cpp
  steps/host_link.cpp
  steps/later_stages.cpp
  steps/llvm.cpp
  steps/merge.cpp
  steps/nvcc.cpp
  steps/nvcc_options.cpp
  steps/nvlink.cpp
  steps/nvrtc.cpp
  steps/ptx_link.cpp
  steps/ptxas.cpp
  steps/step.cpp
  steps/tileiras.cpp
  toolkit/assemblers.cpp
  toolkit/compilers.cpp
  toolkit/host.cpp
  toolkit/regex.cpp
  toolkit/toolkit.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/templates.cpp"
)
fatbin_configure_target(fatbin_internal)
fatbin_compile_together(fatbin_internal cli "^(cli|embed|object)/|/templates\\.cpp$")
fatbin_compile_together(fatbin_internal steps "^(steps/|cli/step_)")
fatbin_compile_together(fatbin_internal inspect "^(container/|cuda/|inspect/|cli/(check|extract)_)")
fatbin_compile_together(
  fatbin_internal
  list
  "^(inspect/(breakdown|diff|history|kernel_costs|list|report|totals|treemap)\\.|cli/list_|container/variant_)"
)
fatbin_compile_together(fatbin_internal solid "^container/solid/")
fatbin_compile_together(fatbin_internal plan "^(plan/|cli/plan_)")
fatbin_compile_together(fatbin_internal toolkit "^(toolkit/|plan/(variants|embedding|answers))")
include(package/zip.cmake)
fatbin_compile_together(fatbin_internal shrink "^(shrink/|package/|cli/shrink_|image/)")
fatbin_compile_together(fatbin_internal rewrite "^rewrite/")
target_link_libraries(fatbin_internal PRIVATE Fatbin::nlohmann_json)
include(rewrite/own_loader.cmake)

add_executable(fatbin_tool cli/main.cpp)
add_executable(Fatbin::fatbin ALIAS fatbin_tool)
fatbin_configure_target(fatbin_tool)
target_link_libraries(fatbin_tool PRIVATE fatbin_internal)
set_target_properties(fatbin_tool PROPERTIES OUTPUT_NAME fatbin EXPORT_NAME fatbin)

# Loading shared libraries takes longer than packing a small kernel.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  target_link_options(fatbin_tool PRIVATE -static-libstdc++ -static-libgcc)
endif()
if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  target_link_options(fatbin_tool PRIVATE LINKER:--as-needed)
endif()
_fatbin_link_statically_if_possible(ZSTD)
_fatbin_link_statically_if_possible(LZ4)
target_link_libraries(fatbin_internal PUBLIC fatbin_core)

#include <algorithm>

#include "cli/command.hpp"
#include "steps/gpu_test.hpp"
#include "steps/llvm.hpp"
#include "steps/nvcc.hpp"
#include "steps/nvlink.hpp"
#include "steps/nvrtc.hpp"
#include "steps/ptxas.hpp"
#include "steps/tileiras.hpp"

namespace fatbin {
namespace {

constexpr auto many = Option::Count::many;

StepOutput output_of(const Arguments& arguments) {
  return {arguments.required("output"), arguments.has("keep-unchanged")};
}

Arch arch_of(const Arguments& arguments) { return Arch::parse_any(arguments.required("arch")); }

CompileOptions options_of(const Arguments& arguments) {
  return CompileOptions(arguments.cmake_list("compile-options"));
}

/// CMake evaluated the list for no language, so it has the items that are for all but CUDA.
Strings for_cuda(const Arguments& arguments, std::string_view option) {
  const Strings with = arguments.cmake_list("with-cuda");
  const Strings without = arguments.cmake_list("without-cuda");
  Strings items = arguments.cmake_list(option);
  std::erase_if(items, [&](const std::string& item) {
    return std::ranges::count(without, item) != 0 && std::ranges::count(with, item) == 0;
  });
  return items;
}

int run_nvcc(const Arguments& arguments) {
  using Result = NvccStep::Result;
  const Result ltoir = arguments.has("no-ltoir-phase") ? Result::ltoir_from_fatbin : Result::ltoir;
  NvccStep{.launcher = arguments.cmake_list("launcher"),
           .program = arguments.required("program"),
           .source = arguments.operands().front(),
           .arch = arch_of(arguments),
           .result = arguments.has("lto") ? ltoir : Result::ptx,
           .definitions = for_cuda(arguments, "definitions"),
           .include_folders = for_cuda(arguments, "includes"),
           .options = options_of(arguments),
           .output = output_of(arguments),
           .depfile = {arguments.required("depfile"), arguments.required("arch-list")}}
      .run();
  return 0;
}

int run_nvrtc(const Arguments& arguments) {
  NvrtcOptions::Settings settings{.architecture = "compute_" + arch_of(arguments).name(),
                                  .lto = arguments.has("lto"),
                                  .definitions = for_cuda(arguments, "definitions"),
                                  .include_folders = for_cuda(arguments, "includes"),
                                  .further = options_of(arguments).for_nvrtc()};
  NvrtcStep{.library = arguments.required("program"),
            .source = arguments.operands().front(),
            .options = NvrtcOptions(std::move(settings)),
            .output = output_of(arguments),
            .depfile = {arguments.required("depfile"), arguments.required("arch-list")}}
      .run();
  return 0;
}

int run_llvm_link(const Arguments& arguments) {
  link_libdevice({arguments.required("program"), arguments.cmake_list("options")},
                 arguments.operands().front(), arguments.required("libdevice"),
                 options_of(arguments), output_of(arguments));
  return 0;
}

int run_llvm(const Arguments& arguments) {
  Strings options = options_of(arguments).for_llc();
  extend(options, arguments.cmake_list("options"));
  run_llvm_tool({arguments.required("program"), options}, arguments.operands().front(),
                output_of(arguments));
  return 0;
}

int run_tileiras(const Arguments& arguments) {
  TileirasStep{.program = arguments.required("program"),
               .source = arguments.operands().front(),
               .sm = arch_of(arguments).sm,
               .options = arguments.cmake_list("tileiras-options"),
               .known_options = arguments.list("known-options"),
               .newest_bytecode = arguments.required("newest-bytecode"),
               .remarks_file = arguments.required("remarks-file"),
               .output = output_of(arguments)}
      .run();
  return 0;
}

int run_ptx(const Arguments& arguments) {
  prepare_ptx(arguments.operands().front(), arch_of(arguments), output_of(arguments));
  return 0;
}

int run_ptxas(const Arguments& arguments) {
  Strings options = arguments.cmake_list("ptxas-options");
  extend(options, options_of(arguments).for_ptxas());
  assemble_ptx(arguments.required("program"), arguments.operands().front(), arch_of(arguments),
               options, output_of(arguments));
  return 0;
}

int run_nvlink(const Arguments& arguments) {
  NvlinkStep{.program = arguments.required("program"),
             .inputs = arguments.operands(),
             .arch = arch_of(arguments),
             .nvvm = arguments.value("nvvm"),
             .device_runtime = arguments.value("device-runtime"),
             .relocatable = arguments.has("relocatable"),
             .options = options_of(arguments),
             .ptxas_options = arguments.cmake_list("ptxas-options"),
             .nvlink_options = arguments.cmake_list("options"),
             .output = output_of(arguments)}
      .run();
  return 0;
}

int run_concatenate(const Arguments& arguments) {
  concatenate_fatbins(arguments.operands(), arguments.required("output"));
  return 0;
}

Command step(std::string_view name, std::string_view summary, int (*run)(const Arguments&),
             Options options, Command::Operands operands = Command::Operands::one) {
  options.push_back({"output", "o", "FILE", "The result."});
  options.push_back({"arch", "", "ARCH", "The architecture."});
  options.push_back({"program", "", "FILE", "The program that does the work."});
  options.push_back({"keep-unchanged", "", "", "Leave an equal result untouched."});
  options.push_back({"compile-options", "", "LIST", "The options of the front end.", many});
  return {name, "INPUT [options]", summary, operands, options, run};
}

}  // namespace

std::vector<Command> step_commands() {
  using enum Command::Operands;
  const Option options = {"options", "", "LIST", "Options for the program.", many};
  const Option ptxas_options = {"ptxas-options", "", "LIST", "Options for ptxas."};
  const Options front_end = {
      {"lto", "", "", "Make LTO IR."},
      {"definitions", "", "LIST", "Macros."},
      {"includes", "", "LIST", "Folders with headers."},
      {"with-cuda", "", "LIST", "The items of both that depend on the language."},
      {"without-cuda", "", "LIST", "The same, evaluated for no language."},
      {"depfile", "", "FILE", "Write the headers that were read."},
      {"arch-list", "", "FILE", "The header with __CUDA_ARCH_LIST__."}};
  Options nvcc = front_end;
  nvcc.push_back({"launcher", "", "LIST", "Run nvcc through this."});
  nvcc.push_back({"no-ltoir-phase", "", "", "This nvcc lacks -ltoir."});

  return {
      pack_step_command(),
      step("step nvcc", "Compile CUDA C++ with nvcc.", run_nvcc, nvcc),
      step("step nvrtc", "Compile CUDA C++ with NVRTC.", run_nvrtc, front_end),
      step("step llvm-link", "Link LLVM IR with libdevice.", run_llvm_link,
           {options, {"libdevice", "", "FILE", "The library."}}),
      step("step llvm", "Run opt, or with the compile options llc.", run_llvm, {options}),
      step("step tileiras", "Assemble Tile IR.", run_tileiras,
           {{"tileiras-options", "", "LIST", "Options for tileiras.", many},
            {"known-options", "", "NAME,...", "The options that this tileiras has."},
            {"newest-bytecode", "", "X.Y", "The newest version that it reads."},
            {"remarks-file", "", "FILE", "Where remarks in YAML go, unless the options say."}}),
      step("step ptx", "Check and clean ready-made PTX.", run_ptx, {}),
      step("step ptxas", "Assemble PTX.", run_ptxas, {ptxas_options}),
      step("step nvlink", "Link relocatable device code.", run_nvlink,
           {options,
            ptxas_options,
            {"nvvm", "", "FOLDER", "Optimise at link time, with the libnvvm below this folder."},
            {"device-runtime", "", "FILE", "Link this cudadevrt."},
            {"relocatable", "", "", "Leave the result relocatable."}},
           several),
      step("step concatenate", "Join fatbins into one file.", run_concatenate, {}, several),
      {"step gpu-resources",
       "FILE",
       "Write CTest's list of this machine's GPUs.",
       one,
       {},
       [](const Arguments& arguments) {
         write_gpu_resources(arguments.operands().front());
         return 0;
       }},
      {"step gpu-test",
       "-- COMMAND...",
       "Run a test on the GPU that CTest chose.",
       none,
       {},
       [](const Arguments& arguments) { return run_gpu_test(arguments.passed_on()); },
       true},
  };
}

}  // namespace fatbin

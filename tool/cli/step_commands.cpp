#include "cli/command.hpp"
#include "steps/nvcc.hpp"
#include "steps/ptxas.hpp"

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

int run_nvcc(const Arguments& arguments) {
  using Result = NvccStep::Result;
  const Result ltoir = arguments.has("no-ltoir-phase") ? Result::ltoir_from_fatbin : Result::ltoir;
  NvccStep{.launcher = arguments.cmake_list("launcher"),
           .program = arguments.required("program"),
           .source = arguments.operands().front(),
           .arch = arch_of(arguments),
           .result = arguments.has("lto") ? ltoir : Result::ptx,
           .definitions = arguments.cmake_list("definitions"),
           .include_folders = arguments.cmake_list("includes"),
           .options = options_of(arguments),
           .output = output_of(arguments),
           .depfile = {arguments.required("depfile"), arguments.required("arch-list")}}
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
  const Option ptxas_options = {"ptxas-options", "", "LIST", "Options for ptxas."};
  return {
      pack_step_command(),
      step("step nvcc", "Compile CUDA C++ to PTX or LTO IR.", run_nvcc,
           {{"launcher", "", "LIST", "Run nvcc through this."},
            {"lto", "", "", "Make LTO IR."},
            {"no-ltoir-phase", "", "", "This nvcc lacks -ltoir."},
            {"definitions", "", "LIST", "Macros."},
            {"includes", "", "LIST", "Folders with headers."},
            {"depfile", "", "FILE", "Write the headers that were read."},
            {"arch-list", "", "FILE", "The header that defines __CUDA_ARCH_LIST__."}}),
      step("step ptx", "Check and clean ready-made PTX.", run_ptx, {}),
      step("step ptxas", "Assemble PTX.", run_ptxas, {ptxas_options}),
  };
}

}  // namespace fatbin

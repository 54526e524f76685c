#include "cli/step_commands.hpp"

#include <algorithm>
#include <set>

#include "cli/common_options.hpp"
#include "plan/fatbin.hpp"
#include "steps/clang.hpp"
#include "steps/gpu_test.hpp"
#include "steps/host_link.hpp"
#include "steps/llvm.hpp"
#include "steps/merge.hpp"
#include "steps/nvcc.hpp"
#include "steps/nvlink.hpp"
#include "steps/nvrtc.hpp"
#include "steps/ptxas.hpp"
#include "steps/tileiras.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

constexpr auto many = Option::Count::many;

/// A change in an options file must reach the later stages, which know only their direct inputs.
StepOutput output_of(const Arguments& arguments, bool read_options_files = false) {
  return StepOutput(arguments.required("output"),
                    arguments.has("keep-unchanged") && !read_options_files);
}

Arch arch_of(const Arguments& arguments) {
  return parse_gpus(arguments.required("arch")).at(0).arch;
}

std::set<std::string> set_of(const Arguments& arguments, std::string_view option) {
  const Strings items = arguments.cmake_list(option);
  return {items.begin(), items.end()};
}

/// CMake evaluated the list for another language, so it has the items that are for all but CUDA.
Strings for_cuda(const Arguments& arguments, std::string_view option) {
  std::set<std::string> unwanted = set_of(arguments, "without-cuda");
  for (const std::string& item : arguments.cmake_list("with-cuda")) {
    unwanted.erase(item);
  }
  Strings items;
  for (const std::string& item : arguments.cmake_list(option)) {
    if (unwanted.insert(item).second) {
      items.push_back(item);
    }
  }
  return items;
}

/// A macro of a source or an architecture replaces the fatbin's. The most specific come first.
Strings definitions_of(const Arguments& arguments) {
  const auto name_of = [](const std::string& text) {
    return text.substr(0, text.find_first_of("=("));
  };
  std::set<std::string> names;
  Strings own = arguments.cmake_list("own-definitions");
  std::erase_if(own, [&](const std::string& text) { return !names.insert(name_of(text)).second; });
  Strings all = for_cuda(arguments, "definitions");
  std::erase_if(all, [&](const std::string& text) { return names.contains(name_of(text)); });
  extend(all, own);
  return all;
}

Strings unsigned_types_of(const Arguments& arguments) {
  const Strings options = arguments.cmake_list("signedness");
  bool is_unsigned = false;
  for (const std::string& option : options) {
    is_unsigned = is_one_of(option, "-funsigned-char -fno-signed-char") ||
                  (is_unsigned && !is_one_of(option, "-fsigned-char -fno-unsigned-char"));
  }
  Strings types = is_unsigned ? Strings{"char"} : Strings();
  extend(types, has(options, "wchar_t") ? Strings{"wchar_t"} : Strings());
  return types;
}

FrontEndJob job_of(const Arguments& arguments, const CompileOptions& options) {
  const std::string output = arguments.required("output");
  const std::string shared = arguments.has("variant") ? "../" : "";
  FrontEndJob job{.program = arguments.required("program"),
                  .source = arguments.operands().front(),
                  .arch = arch_of(arguments),
                  .definitions = definitions_of(arguments),
                  .include_folders = {},
                  .system_folders = {},
                  .unsigned_types = unsigned_types_of(arguments),
                  .options = options,
                  .output = output_of(arguments, !options.files().empty()),
                  .depfile = {output + ".d", shared + "fatbin_arch_list.h", output + ".headers",
                              arguments.value("known-headers").value_or("")}};
  const std::set<std::string> system = set_of(arguments, "system-includes");
  // As a system folder, one of the compiler's own would change their order.
  const std::set<std::string> implicit = set_of(arguments, "implicit-includes");
  for (const std::string& folder : for_cuda(arguments, "includes")) {
    const bool is_system = system.contains(folder) && !implicit.contains(folder);
    (is_system ? job.system_folders : job.include_folders).push_back(folder);
  }
  return job;
}

CompileOptions::Settings front_end_settings(const Arguments& arguments) {
  CompileOptions::Settings settings = take_compile_settings(arguments);
  if (arguments.has("variant")) {
    settings.items.insert(settings.items.begin(), "--pre-include=fatbin_variant.h");
  }
  return settings;
}

int run_nvcc(const Arguments& arguments) {
  const std::string label = arguments.required("label");
  CompileOptions::Settings settings = front_end_settings(arguments);
  if (arguments.has("has-random-seed")) {
    // Without it, a file with no external definition gets other names in every image.
    settings.before = "--frandom-seed=" + label + " " + settings.before;
  }
  NvccStep{.launcher = arguments.cmake_list("launcher"),
           .label = label,
           .stands_for = arguments.value("stands-for").value_or(""),
           .has_ltoir_phase = !arguments.has("no-ltoir-phase"),
           .is_bare_ptx = arguments.has("bare-ptx")}
      .run(job_of(arguments, CompileOptions(settings)));
  return 0;
}

int run_nvrtc(const Arguments& arguments) {
  CompileOptions::Settings settings = front_end_settings(arguments);
  settings.before = settings.after = "";  // They are nvcc's.
  NvrtcStep step = NvrtcStep::of(job_of(arguments, CompileOptions(settings)));
  step.kernels = arguments.values("kernel");
  step.run();
  return 0;
}

int run_clang(const Arguments& arguments) {
  const CompileOptions::Settings settings = front_end_settings(arguments);
  ClangStep{.launcher = arguments.cmake_list("launcher"),
            .label = arguments.required("label"),
            .platform = arguments.values("platform"),
            .is_language = settings.is_language}
      .run(job_of(arguments, CompileOptions(settings)));
  return 0;
}

CompileOptions options_of(const Arguments& arguments) {
  return CompileOptions(take_compile_settings(arguments));
}

int run_llvm_link(const Arguments& arguments) {
  link_libdevice({arguments.required("program"), arguments.cmake_list("options")},
                 arguments.operands().front(), arguments.required("libdevice"),
                 options_of(arguments), output_of(arguments));
  return 0;
}

int run_llvm(const Arguments& arguments) {
  Strings options =
      arguments.has("compile-options") ? llc_options(options_of(arguments)) : Strings();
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
  const CompileOptions options = options_of(arguments);
  PtxasStep{.program = arguments.required("program"),
            .nvcc = arguments.value("nvcc").value_or(""),
            .ptx = arguments.operands().front(),
            .arch = arch_of(arguments),
            .options = options,
            .ptxas_options = arguments.cmake_list("ptxas-options"),
            .launcher = arguments.cmake_list("launcher"),
            .tool = arguments.value("tool").value_or(""),
            .output = output_of(arguments, !options.files().empty())}
      .run();
  return 0;
}

int run_nvlink(const Arguments& arguments) {
  if (arguments.has("unless-finished") && are_to_be_merged(arguments.values("input"))) {
    write_file(arguments.required("output"), Rope());
    return 0;
  }
  const CompileOptions options = options_of(arguments);
  NvlinkStep{.program = arguments.required("program"),
             .nvcc = arguments.required("nvcc"),
             .inputs = arguments.values("input"),
             .archives = arguments.cmake_list("archives"),
             .arch = arch_of(arguments),
             .nvvm = arguments.value("nvvm"),
             .device_runtime = arguments.value("device-runtime"),
             .relocatable = arguments.has("relocatable"),
             .may_give_up = arguments.has("if-possible"),
             .options = options,
             .ptxas_options = arguments.cmake_list("ptxas-options"),
             .nvlink_options = arguments.cmake_list("options"),
             .output = output_of(arguments, !options.files().empty())}
      .run();
  return 0;
}

int run_concatenate(const Arguments& arguments) {
  concatenate_fatbins(arguments.values("input"), arguments.required("output"));
  return 0;
}

int run_expect(const Arguments& arguments) {
  if (!arguments.has("if-finished") || are_to_be_merged(arguments.operands())) {
    require_architectures(arguments.operands(), arguments.list("arch"));
  }
  return 0;
}

int run_environment(const Arguments& arguments) {
  output_of(arguments).commit(Blob(plan::options_in_environment(*this_host(".")) + '\n'));
  return 0;
}

Command step(std::string_view name, std::string_view summary, int (*run)(const Arguments&),
             Options options, Command::Operands operands = Command::Operands::one) {
  options.push_back({"output", "o", "FILE", "The result."});
  options.push_back({"arch", "", "ARCH", "The architecture."});
  options.push_back({"program", "", "FILE", "The program that does the work."});
  options.push_back({"keep-unchanged", "", "", "Leave an equal result untouched."});
  return {name, "[INPUT] [options]", summary, operands, with_compile_settings(options), run};
}

}  // namespace

Options with_compile_settings(Options options) {
  options.insert(
      options.end(),
      {{"lines", "", "FILE", "Read further options, one to a line.", many},
       {"nvcc", "", "FILE", "The nvcc that says which stage gets which option."},
       {"toolkit", "", "FOLDER", "Its toolkit, so that a change builds all again."},
       {"host-options", "", "LIST", "The options that choose nvcc's host compiler."},
       {"signedness", "", "LIST", "The host's options for char, and wchar_t if that is unsigned."},
       {"launcher", "", "LIST", "Run the compiler through this."},
       {"tool", "", "FILE", "This program, for a launcher to run."},
       {"choices-seen", "", "TEXT", "The options in nvcc's variables, if they choose GPUs."},
       {"environment", "", "TEXT", "It changes with nvcc's variables."},
       {"compile-options", "", "LIST", "The user's options for nvcc.", many},
       {"compiler-id", "", "ID", "CMake's name for the compiler that they are for."},
       {"is-language", "", "", "That is the compiler of the project's CUDA language."},
       {"relocatable-code", "", "", "A device link follows."},
       {"lto", "", "", "That link optimises."}});
  return options;
}

CompileOptions::Settings take_compile_settings(const Arguments& arguments) {
  CompileOptions::Settings settings{.items = arguments.cmake_list("host-options"),
                                    .before = environment("NVCC_PREPEND_FLAGS"),
                                    .after = environment("NVCC_APPEND_FLAGS"),
                                    .linked = arguments.has("relocatable-code"),
                                    .lto = arguments.has("lto"),
                                    .for_clang = arguments.value("compiler-id") == "Clang",
                                    .is_language = arguments.has("is-language"),
                                    .ptxas_options = arguments.cmake_list("ptxas-options")};
  extend(settings.items, arguments.cmake_list("compile-options"));
  set_environment("NVCC_PREPEND_FLAGS", "");
  set_environment("NVCC_APPEND_FLAGS", "");
  return settings;
}

Command recorded_command() {
  return {"",
          "-c FILE -o FILE",
          "Run the ptxas that PtxasStep has recorded.",
          Command::Operands::one,
          {{recorded_command_option.substr(2), "", "", "Marks this command."},
           {"compile", "c", "", "For ccache."},
           {"output", "o", "FILE", "The result."}},
          [](const Arguments& arguments) {
            return run_recorded_ptxas(arguments.operands().front(), arguments.required("output"));
          }};
}

std::vector<Command> step_commands() {
  using enum Command::Operands;
  const Option options = {"options", "", "LIST", "Options for the program.", many};
  const Option ptxas_options = {"ptxas-options", "", "LIST", "Options for ptxas.", many};
  const Option input = {"input", "", "FILE", "Device code.", many};
  const Options front_end = {
      {"definitions", "", "LIST", "Macros.", many},
      {"own-definitions", "", "LIST", "Macros that replace those.", many},
      {"includes", "", "LIST", "Folders with headers.", many},
      {"system-includes", "", "LIST", "Those of them that are system folders."},
      {"implicit-includes", "", "LIST", "The host compiler's own folders."},
      {"with-cuda", "", "LIST", "The macros and folders that depend on the language."},
      {"without-cuda", "", "LIST", "The same, evaluated for another language."},
      {"variant", "", "", "This folder is a variant's, and has its macros in a header."},
      {"known-headers", "", "FILE", "Remove this when a header is no longer read."}};
  Options nvrtc = front_end;
  nvrtc.push_back({"kernel", "", "NAME", "Instantiate this template.", many});
  Options nvcc = front_end;
  nvcc.insert(nvcc.end(),
              {{"stands-for", "", "FILE", "The user's source, which the input includes."},
               {"label", "", "TEXT", "A name for this source of this fatbin."}});
  Options clang = nvcc;
  clang.push_back({"platform", "", "OPTION", "Names the toolkit or the target to clang.", many});
  nvcc.insert(nvcc.end(), {{"bare-ptx", "", "", "Do not let ptxas check the PTX."},
                           {"has-random-seed", "", "", "This nvcc has --frandom-seed."},
                           {"no-ltoir-phase", "", "", "This nvcc lacks -ltoir."}});

  return {
      plan_command(),
      pack_step_command(),
      embed_step_command(),
      step("step nvcc", "Compile CUDA C++ with nvcc.", run_nvcc, nvcc),
      step("step nvrtc", "Compile CUDA C++ with NVRTC.", run_nvrtc, nvrtc),
      step("step clang", "Compile CUDA C++ with clang.", run_clang, clang),
      step("step llvm-link", "Link LLVM IR with libdevice.", run_llvm_link,
           {options, {"libdevice", "", "FILE", "The library."}}),
      step("step opt", "Optimise LLVM IR.", run_llvm, {options}),
      step("step llc", "Compile LLVM IR.", run_llvm, {options}),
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
            input,
            {"archives", "", "LIST", "Host files, for their relocatable device code.", many},
            {"nvvm", "", "FOLDER", "Optimise at link time, with the libnvvm below this folder."},
            {"device-runtime", "", "FILE", "Link this cudadevrt."},
            {"unless-finished", "", "", "Write an empty file if the inputs are to be merged."},
            {"if-possible", "", "", "Write an empty file if the inputs cannot give PTX."},
            {"relocatable", "", "", "Leave the result relocatable."}},
           none),
      step("step concatenate", "Join fatbins into one file.", run_concatenate, {input}, none),
      step("step expect", "Check the architectures of finished images.", run_expect,
           {{"if-finished", "", "", "Pass over the inputs of a link."}}, several),
      step("step environment", "Write nvcc's variables down.", run_environment, {}, none),
      {"step gpu-resources",
       "FILE",
       "Write CTest's list of this machine's GPUs.",
       one,
       {},
       [](const Arguments& arguments) {
         write_gpu_resources(arguments.operands().front());
         return 0;
       }},
      {"step link",
       "-- COMMAND...",
       "Link a program or library, however large its device code is.",
       none,
       {},
       [](const Arguments& arguments) { return run_host_link(arguments.passed_on()); },
       true},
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

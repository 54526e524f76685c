#include "cli/command.hpp"
#include "steps/nvrtc.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

int compile_source(const Arguments& arguments) {
  const Strings architectures = arguments.values("arch");
  if (architectures.size() > 1) {
    throw Error("'{}' is a second architecture beside {}", architectures[1], architectures[0]);
  }
  const NvrtcOptions options({.architecture = arguments.required("arch"),
                              .line_info = arguments.has("lineinfo"),
                              .device_debug = arguments.has("device-debug"),
                              .fast_math = arguments.has("fast-math"),
                              .relocatable = arguments.has("relocatable"),
                              .lto = arguments.has("lto"),
                              .definitions = arguments.values("define"),
                              .include_folders = arguments.values("include"),
                              .further = arguments.passed_on()});
  if (arguments.has("print-options")) {
    write_standard_output(join(options.words(), "\n") + "\n");
    return 0;
  }
  const std::string output = arguments.required("output");
  const std::string depfile = arguments.value("depfile").value_or("");
  if (depfile.empty() && arguments.has("phony-headers")) {
    throw Error("--phony-headers needs --depfile");
  }
  const std::string library = arguments.value("library").value_or("");
  const std::string& source = arguments.operands().front();
  Strings inputs = arguments.options_files();
  extend(inputs, {source, library});
  require_distinct(inputs, {output, depfile});
  for (const Kind kind : {Kind::ptx, Kind::cubin, Kind::ltoir}) {
    if (kind != options.result() && output.ends_with("." + extension_of(kind))) {
      throw Error("{}: these options give {}; sm_N gives a cubin, compute_N PTX, and --lto LTO IR",
                  output, name_of(options.result()));
    }
  }

  // The results wait aside, since only the compilation tells whether an output is a header.
  const TemporaryPath folder = temporary_folder();
  const std::string image = folder.path() + "/image";
  const bool needs_headers = !depfile.empty() || std::filesystem::exists(to_path(output));
  const std::string rule = needs_headers ? folder.path() + "/rule" : "";
  NvrtcStep{.library = library,
            .source = source,
            .options = options,
            .output = StepOutput(image),
            .depfile = {rule}}
      .run();
  const Strings headers = needs_headers ? parse_depfile(read_file(rule).bytes()) : Strings();
  require_distinct(headers, {output, depfile});
  OutputFile file(output);
  file.write(read_file(image).bytes());
  file.close();
  if (!depfile.empty()) {
    // Make tells targets apart by their spelling, so it would overlook a rule for another one.
    Depfile{.path = depfile, .target = output, .phony_inputs = arguments.has("phony-headers")}
        .write(output, headers, {});
  }
  file.commit();
  return 0;
}

}  // namespace

Command nvrtc_command() {
  constexpr auto many = Option::Count::many;
  return {
      "nvrtc",
      "SOURCE -o FILE --arch sm_N|compute_N [options] [-- NVRTC's options]",
      "Compile CUDA C++ with NVRTC, which needs no host compiler.",
      Command::Operands::one,
      {
          {"output", "o", "FILE", "Write the result to this file."},
          {"arch", "arch", "sm_N|compute_N",
           "Make a cubin for sm_N, such as sm_90, or PTX for compute_N.", many},
          {"lineinfo", "lineinfo", "", "Record source lines, for profilers."},
          {"device-debug", "G", "", "Make unoptimised code with information for a debugger."},
          {"fast-math", "", "", "Use faster, less exact arithmetic."},
          {"relocatable", "", "", "Make relocatable code, which needs a device link."},
          {"lto", "dlto", "", "Make LTO IR, for optimisation at link time."},
          {"define", "D", "NAME[=VALUE]", "Define a macro.", many},
          {"include", "I", "FOLDER",
           "Look for headers in this folder, before those of the toolkit.", many},
          {"depfile", "MF", "FILE",
           "Write a Makefile rule that names the source and the headers that were read."},
          {"phony-headers", "MP", "",
           "Add an empty rule for each of those files, so that Make goes on when one has been "
           "deleted."},
          {"library", "", "FILE", "Load this libnvrtc, and do not search for one."},
          {"print-options", "", "", "Print the options that NVRTC would get, and compile nothing."},
      },
      compile_source,
      true};
}

}  // namespace fatbin

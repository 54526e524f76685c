#include "cli/command.hpp"
#include "steps/nvrtc.hpp"
#include "support/error.hpp"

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
  require_distinct(arguments.operands().front(), output);
  for (const Kind kind : {Kind::ptx, Kind::cubin, Kind::ltoir}) {
    if (kind != options.result() && output.ends_with("." + extension_of(kind))) {
      throw Error("{}: these options give {}; sm_N gives a cubin, compute_N PTX, and --lto LTO IR",
                  output, name_of(options.result()));
    }
  }
  NvrtcStep{.library = arguments.value("library").value_or(""),
            .source = arguments.operands().front(),
            .options = options,
            .output = {output},
            .depfile = {arguments.value("depfile").value_or(""), ""}}
      .run();
  return 0;
}

}  // namespace

Command nvrtc_command() {
  constexpr auto many = Option::Count::many;
  return {"nvrtc",
          "SOURCE -o FILE --arch sm_N|compute_N [options] [-- NVRTC's options]",
          "Compile CUDA C++ with NVRTC, which needs no host compiler.",
          Command::Operands::one,
          {
              {"output", "o", "FILE", "The result."},
              {"arch", "arch", "sm_N|compute_N", "Make a cubin, or PTX.", many},
              {"lineinfo", "lineinfo", "", "Record source lines."},
              {"device-debug", "G", "", "Make debug code."},
              {"fast-math", "", "", "Use faster, less exact arithmetic."},
              {"relocatable", "", "", "Make code for a device link."},
              {"lto", "dlto", "", "Make LTO IR."},
              {"define", "D", "NAME[=VALUE]", "Define a macro.", many},
              {"include", "I", "FOLDER", "Look for headers here, before the toolkit's.", many},
              {"depfile", "MF", "FILE", "Write the headers that were read, as a Makefile rule."},
              {"library", "", "FILE", "Load this libnvrtc."},
              {"print-options", "", "", "Print the options for NVRTC, and compile nothing."},
          },
          compile_source,
          true};
}

}  // namespace fatbin

#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "shrink/assembly.hpp"
#include "shrink/batch.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

ShrinkOptions shrink_options(const Arguments& arguments) {
  ShrinkOptions options{.keep_ptx = arguments.has("keep-ptx"),
                        .driver = driver_version(arguments),
                        .solid = arguments.has("solid"),
                        .skipped = arguments.values("skip")};
  for (const GpuSpelling& gpu : gpus_of(arguments, "gpu")) {
    if (std::ranges::count(options.gpus, gpu.arch.sm) == 0) {
      options.gpus.push_back(gpu.arch.sm);
    }
    options.keep_ptx |= gpu.asks_for_ptx;
  }
  if (const auto name = arguments.value("compress-mode")) {
    options.mode = parse_compress_mode(*name);
  }
  if (options.mode == CompressMode::none) {
    throw Error("--compress-mode=none would shrink nothing; 'fatbin repack' decompresses a fatbin");
  }
  if (const auto loader = arguments.value("loader")) {
    options.loader = read_file(*loader);
    if (!options.solid || options.loader.size() == 0) {
      throw Error("--loader needs --solid, and a file that is not empty");
    }
  }
  if (options.solid) {
    options.mode = options.mode.value_or(CompressMode::balance);
  }
  if (const auto what = arguments.value("strip")) {
    if (!is_one_of(lower_case(*what), "lineinfo debug")) {
      throw Error("--strip takes lineinfo or debug, not '{}'", *what);
    }
    options.strip = lower_case(*what) == "debug" ? Strip::debug : Strip::lineinfo;
  }
  if (options.gpus.empty() && !options.mode && !options.driver && !options.strip) {
    throw Error(
        "say what to do: name the GPUs to keep with --gpu, or give --solid, --strip or a "
        "--compress-mode");
  }
  return options;
}

Destinations::Form form_of_output(const Arguments& arguments) {
  using enum Destinations::Form;
  const int places = int{arguments.has("output")} + int{arguments.has("in-place")};
  if (places > 1 || (places == 0 && !arguments.has("dry-run")) || arguments.value("output") == "") {
    throw Error("give one of -o with a name, --in-place and --dry-run");
  }
  return arguments.has("dry-run") ? dry_run : arguments.has("output") ? copy : in_place;
}

int rewrite_files(const Arguments& arguments, const ShrinkOptions& options) {
  // libzip converts the time of a wheel's member to local time and back, which can shift it.
  set_environment("TZ", "UTC0");
  const std::string output = arguments.value("output").value_or("");
  require_distinct(arguments.options_files(), {output});
  Destinations destinations(arguments.operands(), form_of_output(arguments),
                            arguments.has("dry-run") ? "" : output);
  if (arguments.has("keep-time")) {
    destinations.keep_times();
  }
  Replacements replacements;
  const std::vector<Outcome> outcomes = shrink_all(destinations, options, replacements);
  bool has_failed = false;
  for (const Outcome& outcome : outcomes) {
    std::ranges::for_each(outcome.unreadable, warn);
    if (!outcome.error.empty()) {
      report_error(outcome.error);
      has_failed = true;
    }
  }
  if (has_failed) {
    if (outcomes.size() > 1) {
      report_error("no file was changed");
    }
    return 1;
  }
  replacements.commit();
  destinations.commit();
  write_standard_output(describe_outcomes(outcomes));
  return 0;
}

int run_assemble(const Arguments& arguments) {
  ShrinkOptions options{.driver = driver_version(arguments), .skipped = arguments.values("skip")};
  for (const Arch& gpu : architectures(arguments, "gpu")) {
    options.gpus.push_back(gpu.sm);
  }
  if (options.gpus.empty()) {
    throw Error("name the GPUs to assemble for, as in --gpu 120");
  }
  Assemblers assemblers(arguments.value("ptxas"), arguments.operands());
  Assembly assembly(assemblers);
  options.assembly = &assembly;
  return rewrite_files(arguments, options);
}

constexpr auto repeated = Option::Count::many;

Options with_output_options(Options options) {
  options.insert(
      options.end(),
      {{"skip", "", "NAME", "Leave the files of this name in folders and wheels as they are.",
        repeated},
       {"output", "o", "PATH",
        "Write the result to this file or folder. With several inputs, this is the folder that "
        "gets them all."},
       {"in-place", "", "", "Replace each file with its new version."},
       {"keep-time", "", "", "Give each result the modification time of its input."},
       {"dry-run", "", "", "Show the sizes before and after, and change nothing."}});
  return options;
}

}  // namespace

Command shrink_command() {
  return {
      "shrink",
      "PATH... (-o OUT | --in-place | --dry-run) [options]",
      "Make the device code in libraries, programs, wheels and folders smaller.",
      Command::Operands::several,
      with_output_options(
          {{"gpu", "", "ARCH,...",
            "Keep only the images that these GPUs would run. Write them like 80,90, 8.6, H100 or "
            "native.",
            repeated},
           {"keep-ptx", "", "", "With --gpu, also keep the PTX that newer GPUs would compile."},
           {"compress-mode", "", "speed|balance|size",
            "Recompress each image that becomes smaller in this mode. A file gets zstd only if its "
            "oldest driver reads that."},
           {"solid", "", "",
            "Compress all fatbins of a Linux library or program together, and add a loader that "
            "unpacks each on first use. Every GPU stays."},
           {"loader", "", "FILE",
            "With --solid, use this loader, as for files of another processor than the tool's."},
           {"driver", "", "VERSION",
            "Use nothing that a driver for this CUDA version, such as 12.2, cannot read."},
           {"strip", "", "lineinfo|debug",
            "Remove line tables, or all debug data, from cubins and PTX."}}),
      [](const Arguments& arguments) {
        return rewrite_files(arguments, shrink_options(arguments));
      }};
}

Command assemble_command() {
  return {"assemble",
          "PATH... --gpu ARCH,... (-o OUT | --in-place | --dry-run) [options]",
          "Add machine code wherever a GPU would have to compile PTX. Nothing is removed.",
          Command::Operands::several,
          with_output_options(
              {{"gpu", "", "ARCH,...",
                "Assemble for these GPUs. Write them like 80,90, 8.6, H100 or native.", repeated},
               {"ptxas", "", "FILE",
                "Run this ptxas, in place of one from a toolkit or from NVIDIA's wheels."},
               {"driver", "", "VERSION",
                "The CUDA version of the oldest driver that must load the result. By default, that "
                "is the major release that built each file."}}),
          run_assemble};
}

}  // namespace fatbin

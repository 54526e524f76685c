#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "image/compatibility.hpp"
#include "shrink/batch.hpp"
#include "support/file.hpp"

namespace fatbin {
namespace {

ShrinkOptions shrink_options(const Arguments& arguments) {
  ShrinkOptions options{.keep_ptx = arguments.has("keep-ptx"), .driver = driver_version(arguments)};
  for (const Arch& gpu : architectures(arguments, "gpu")) {
    // A slip such as 900 for 90 would remove every image.
    if (gpu.sm < 30 || gpu.sm >= 200) {
      throw Error("there is no GPU sm_{}; write it like 90 or 9.0", gpu.name());
    }
    options.gpus.push_back(gpu.sm);
  }
  if (const auto name = arguments.value("compress-mode")) {
    options.mode = parse_compress_mode(*name);
  }
  if (options.mode == CompressMode::none) {
    throw Error("--compress-mode=none would shrink nothing; 'fatbin repack' decompresses a fatbin");
  }
  if (arguments.has("solid")) {
    // No driver reads the pack, so --driver limits only the fatbins that stay out of it.
    options.solid = true;
    options.pack_mode = options.mode.value_or(CompressMode::balance);
    const bool has_zstd = !options.driver || *options.driver >= first_driver_with_zstd;
    options.mode = has_zstd ? options.pack_mode : CompressMode::speed;
  }
  if (options.gpus.empty() && (arguments.has("gpu") || !options.mode)) {
    throw Error("say what to do: name the GPUs to keep with --gpu, or give a --compress-mode");
  }
  if (options.mode && options.driver && *options.driver < first_driver_with_zstd &&
      compression_for(*options.mode).codec == Codec::zstd) {
    throw Error("this --compress-mode uses zstd, which a driver for CUDA {} cannot load; use speed",
                options.driver->name());
  }
  return options;
}

Destinations::Form form_of_output(const Arguments& arguments) {
  if (int{arguments.has("output")} + int{arguments.has("in-place")} +
              int{arguments.has("dry-run")} !=
          1 ||
      arguments.value("output") == "") {
    throw Error("give one of -o with a name, --in-place and --dry-run");
  }
  using enum Destinations::Form;
  return arguments.has("output") ? copy : arguments.has("in-place") ? in_place : dry_run;
}

int run_shrink(const Arguments& arguments) {
  const ShrinkOptions options = shrink_options(arguments);
  const std::string output = arguments.value("output").value_or("");
  require_distinct(arguments.options_files(), {output});
  Destinations destinations(arguments.operands(), form_of_output(arguments), output);
  if (arguments.has("keep-time")) {
    destinations.keep_times();
  }
  const std::vector<Outcome> outcomes = shrink_all(destinations, options);
  for (const std::string& doubt : doubts_about(outcomes)) {
    warn(doubt);
  }
  std::size_t failures = 0;
  for (const Outcome& outcome : outcomes) {
    if (!outcome.error.empty()) {
      report_error(outcome.error);
      ++failures;
    }
  }
  if (failures != 0 && (failures == outcomes.size() || destinations.copies_a_folder())) {
    return 1;
  }
  destinations.commit();
  write_standard_output(describe_outcomes(outcomes, options));
  return failures == 0 ? 0 : 1;
}

}  // namespace

Command shrink_command() {
  constexpr auto repeated = Option::Count::many;
  return {
      "shrink",
      "PATH... (-o OUT | --in-place | --dry-run) [options]",
      "Make the device code in libraries, programs, wheels and folders smaller.",
      Command::Operands::several,
      {{"gpu", "", "ARCH,...",
        "Keep only the images that these GPUs would run. Write them like 80,90 or 8.6.", repeated},
       {"keep-ptx", "", "",
        "With --gpu, also keep the newest PTX, which the driver can compile for future GPUs."},
       {"compress-mode", "", "speed|balance|size",
        "Recompress each image that becomes smaller in this mode."},
       {"solid", "", "",
        "Compress all fatbins of a file together, as one solid pack. The file must have been "
        "linked with the unpacker, which the CMake function shrink_fatbins(SOLID) adds."},
       {"driver", "", "VERSION",
        "Keep the result usable by a driver of this CUDA version, such as 12.2."},
       {"output", "o", "PATH",
        "Write the result to this file or folder. With several inputs, this is the folder that "
        "gets them all."},
       {"in-place", "", "", "Replace each file with its smaller version."},
       {"keep-time", "", "", "Give each result the modification time of its input."},
       {"dry-run", "", "", "Show what would be saved, and change nothing."}},
      run_shrink};
}

}  // namespace fatbin

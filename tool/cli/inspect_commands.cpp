#include <utility>

#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "container/host_file.hpp"
#include "container/input.hpp"
#include "inspect/amounts.hpp"
#include "inspect/coverage.hpp"
#include "inspect/kernels.hpp"
#include "inspect/load.hpp"
#include "inspect/rewrite.hpp"
#include "inspect/verify.hpp"
#include "support/file.hpp"

namespace fatbin {
namespace {

constexpr auto many = Option::Count::many;

int run_extract(const Arguments& arguments) {
  const std::string& path = arguments.operands().front();
  const ImageFilter filter{architectures(arguments, "arch"), arguments.list("kind")};
  const std::string folder = arguments.required("output");
  const std::vector<Container> containers = read_any_file(path, Search::everywhere);
  const Strings written =
      about(path, [&] { return extract_images(containers, filter, folder, path); });
  std::string lines;
  for (const std::string& file : written) {
    lines += printable(file) + '\n';
  }
  write_standard_output(lines);
  return 0;
}

int run_repack(const Arguments& arguments) {
  const std::string& path = arguments.operands().front();
  const ImageFilter keep{architectures(arguments, "keep")};
  const auto mode_name = arguments.value("compress-mode");
  const auto mode = mode_name ? std::optional(parse_compress_mode(*mode_name)) : std::nullopt;
  require_distinct(arguments.options_files(), {arguments.required("output")});
  const Blob file = read_file(path);
  const std::vector<Container> containers = about(path, [&] {
    std::vector<Container> found = read_any(file);
    if (is_host_file(file.bytes())) {
      if (std::ranges::none_of(found, &Container::solid)) {
        throw Error(
            "repack takes no host files but those with a solid pack; 'fatbin shrink' does, and "
            "'fatbin extract' gets their images");
      }
      require_distinct({path}, {arguments.required("output")});
    }
    return found;
  });
  write_file(arguments.required("output"),
             about(path, [&] { return repack(containers, keep, mode); }));
  if (const auto emptied = emptied_containers(containers, keep); !emptied.empty()) {
    warn(formatted("{}: --keep leaves no image in {}, so that code is gone for every GPU", path,
                   name_containers(containers, emptied)));
  }
  return 0;
}

/// A C++ name may have commas of its own.
Strings kernel_names(const Arguments& arguments) {
  Strings names;
  for (const std::string& value : arguments.values("kernel")) {
    extend(names, split(value, value.find_first_of("<(") == std::string::npos ? "," : ""));
  }
  return names;
}

std::optional<std::uint64_t> size_budget(const Arguments& arguments) {
  const auto text = arguments.value("max-size");
  const auto size = text ? parse_size(*text) : std::nullopt;
  if (text && !size) {
    throw Error("--max-size takes bytes, kB, MB or GB, such as 40MB, not '{}'", *text);
  }
  return size;
}

bool print(Report& report, const std::string& path) {
  for (const std::string& line : std::exchange(report.lines, {})) {
    write_standard_output(printable(formatted("{}: {}", path, line)) + '\n');
  }
  for (const std::string& failure : report.failures) {
    report_error(formatted("{}: {}", path, failure));
  }
  return report.failures.empty();
}

int run_check(const Arguments& arguments) {
  const std::string& path = arguments.operands().front();
  const std::vector<Arch> gpus = architectures(arguments, "gpu");
  const std::optional<Version> version = driver_version(arguments);
  const std::optional<std::uint64_t> budget = size_budget(arguments);
  const std::vector<Container> containers = read_any_file(path, Search::everywhere);

  Report report;
  verify_payloads(containers, report);
  if (!print(report, path)) {
    return 1;
  }
  const bool for_link = arguments.has("relocatable");
  const std::optional<Picking> picking =
      arguments.has("every-container") ? std::nullopt : find_picking(containers);
  about(path, [&] {
    if (budget) {
      verify_size(containers, *budget, report);
    }
    if (!for_link) {
      warn_of_missing_kernels(containers, report);
    }
    verify_kernels(containers, kernel_names(arguments), report);
    for (const Arch& gpu : gpus) {
      check_coverage(containers, gpu, version, for_link, report, picking);
    }
    if (version && gpus.empty()) {
      check_driver(containers, *version, report);
    }
  });
  if (!print(report, path)) {
    return 1;
  }
  if (arguments.has("load")) {
    const Driver driver;
    if (driver.gpus().empty()) {
      return driver.skip();
    }
    check_loading(containers, driver, picking, report);
  }
  return print(report, path) ? 0 : 1;
}

}  // namespace

Command extract_command() {
  return {
      "extract",
      "FILE -o FOLDER [options]",
      "Write the images of a file out, decompressed.",
      Command::Operands::one,
      {{"output", "o", "FOLDER", "Where the images go."},
       {"arch", "", "ARCH,...", "Only these architectures.", many},
       {"kind", "", "KIND,...", "Only these kinds: cubin, ptx, ltoir, tileir, reloc-ptx.", many}},
      run_extract};
}

Command repack_command() {
  return {"repack",
          "FILE -o FILE [options]",
          "Prune or recompress a fatbin, or get ordinary ones from a solid pack.",
          Command::Operands::one,
          {{"output", "o", "FILE", "The result, which may be the input."},
           {"keep", "", "ARCH,...", "Drop the images of all other architectures.", many},
           {"compress-mode", "", "none|speed|balance|size", "Recompress every image."}},
          run_repack};
}

Command check_command() {
  return {"check",
          "FILE [options]",
          "Verify a file, and say which image each GPU would run, or why none would.",
          Command::Operands::one,
          {{"gpu", "", "ARCH,...", "The GPUs that must be served, such as 80,90 or 8.6.", many},
           {"driver", "", "VERSION", "The CUDA version of the oldest driver, such as 12.2."},
           {"kernel", "", "NAME,...", "Kernels that must be in every image.", many},
           {"max-size", "", "N[kB|MB|GB]", "A budget for the stored device code."},
           {"every-container", "", "",
            "Each GPU needs every container, even in a library like cuBLAS."},
           {"relocatable", "", "", "Ask what a device link would take, not what would run."},
           {"load", "", "", "Load it on this machine's GPUs. With none, exit with 77."}},
          run_check};
}

}  // namespace fatbin

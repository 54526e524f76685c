#include <utility>

#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "container/host_file.hpp"
#include "container/input.hpp"
#include "inspect/coverage.hpp"
#include "inspect/kernels.hpp"
#include "inspect/list.hpp"
#include "inspect/load.hpp"
#include "inspect/rewrite.hpp"
#include "inspect/verify.hpp"
#include "support/file.hpp"

namespace fatbin {
namespace {

constexpr auto many = Option::Count::many;

int run_list(const Arguments& arguments) {
  const ListOptions options{arguments.has("kernels"), arguments.has("totals")};
  if (options.totals_only && (options.kernels || arguments.has("json"))) {
    throw Error("--totals excludes --kernels and --json");
  }
  // One unreadable file among many does not hide the others.
  std::vector<ListedFile> files;
  int status = 0;
  for (const std::string& path : arguments.operands()) {
    try {
      files.push_back({path, read_any_file(path, Search::everywhere)});
    } catch (const Error& error) {
      report_error(error.what());
      status = 1;
    }
  }
  if (arguments.has("json")) {
    write_standard_output(list_as_json(files, options));
    return status;
  }
  for (const ListedFile& file : files) {
    write_standard_output((&file == files.data() ? "" : "\n") + list_as_table(file, options));
  }
  return status;
}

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
    if (is_host_file(file.bytes())) {
      throw Error("host files cannot be rewritten; 'fatbin extract' gets their images");
    }
    return read_any(file);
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
  const std::vector<Container> containers = read_any_file(path, Search::everywhere);

  Report report;
  verify_payloads(containers, report);
  if (!print(report, path)) {
    return 1;
  }
  const bool for_link = arguments.has("relocatable");
  about(path, [&] {
    if (!for_link) {
      warn_of_missing_kernels(containers, report);
    }
    verify_kernels(containers, kernel_names(arguments), report);
    for (const Arch& gpu : gpus) {
      check_coverage(containers, gpu, version, for_link, report);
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
    check_loading(containers, driver, report);
  }
  return print(report, path) ? 0 : 1;
}

}  // namespace

Command list_command() {
  return {"list",
          "FILE... [options]",
          "Show the images in fatbins, objects, archives, libraries and programs.",
          Command::Operands::several,
          {{"kernels", "", "", "Show the kernels of each cubin and PTX image."},
           {"totals", "", "", "Show only the totals by architecture and kind."},
           {"json", "", "", "Print an array with an object for each image."}},
          run_list};
}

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
          "Prune or recompress a fatbin.",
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
           {"relocatable", "", "", "Ask what a device link would take, not what would run."},
           {"load", "", "", "Load it on this machine's GPUs. With none, exit with 77."}},
          run_check};
}

}  // namespace fatbin

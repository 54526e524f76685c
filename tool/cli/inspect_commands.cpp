#include <atomic>
#include <utility>

#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "container/host_file.hpp"
#include "container/input.hpp"
#include "container/variant_list.hpp"
#include "inspect/amounts.hpp"
#include "inspect/coverage.hpp"
#include "inspect/kernels.hpp"
#include "inspect/load.hpp"
#include "inspect/optix.hpp"
#include "inspect/rewrite.hpp"
#include "inspect/verify.hpp"
#include "package/folder.hpp"
#include "package/listing.hpp"
#include "package/wheel.hpp"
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
    throw Error("--max-size takes a size such as 40MB, 40M or 1.5GiB, not '{}'", *text);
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

/// What `check` asks of a file, or of each variant.
struct Demands {
  std::vector<Arch> gpus;
  CoverageQuestion coverage;
  std::optional<std::uint64_t> budget;
  Strings kernels;
  bool load;
  /// The options that were given and that ask about the content of an image.
  Strings questions = {};
};

bool check_without_gpu(const ListedFile& file, const Demands& demands) {
  const std::vector<Container>& containers = file.containers;
  const DeviceCode code(containers, file.vendor_library);
  Report report;
  verify_payloads(code, report);
  if (!print(report, file.path)) {
    return false;
  }
  about(file.path, [&] {
    if (demands.budget) {
      verify_size(stored_size_of(containers), *demands.budget, report);
    }
    if (refuse_questions_on_optix_ir(containers, demands.questions, report)) {
      return;
    }
    if (demands.load) {
      refuse_loading_optix_ptx(containers, report);
    }
    if (!demands.coverage.for_link) {
      warn_of_missing_kernels(containers, report);
    }
    verify_kernels(containers, demands.kernels, report);
    for (const Arch& gpu : demands.gpus) {
      check_coverage(code, gpu, demands.coverage, report);
    }
    if (demands.coverage.driver && demands.gpus.empty()) {
      check_driver(containers, *demands.coverage.driver, report);
    }
  });
  return print(report, file.path);
}

int check_on_gpus(const std::vector<ListedFile>& files, bool every_container) {
  const Driver driver;
  if (driver.gpus().empty()) {
    return driver.skip();
  }
  bool passed = true;
  for (const ListedFile& file : files) {
    Report report;
    check_loading(DeviceCode(file.containers, file.vendor_library), driver, every_container,
                  report);
    passed &= print(report, file.path);
  }
  return passed ? 0 : 1;
}

std::vector<ListedFile> read_variants_to_check(const Blob& file, const std::string& path) {
  const VariantList list = about(path, [&] { return read_variant_list(file.bytes(), path); });
  std::vector<ListedFile> variants;
  for (const VariantList::Variant& variant : list.variants) {
    const std::string subject = formatted("{}: {}", path, list.describe(variant));
    variants.push_back(
        {subject, about(subject, [&] { return read_any_file(variant.path, Search::everywhere); })});
  }
  return variants;
}

std::vector<ListedFile> read_to_check(const std::string& path, const Complaint& complain) {
  if (!is_folder(path)) {
    const Blob file = read_file(path);
    if (is_variant_list(file.bytes())) {
      return read_variants_to_check(file, path);
    }
    if (!is_wheel(path, file.bytes())) {
      return {about(path, [&] { return list_file(path, file); })};
    }
  }
  return read_listed(path, complain);
}

bool check_total_size(const std::vector<ListedFile>& files, std::uint64_t budget,
                      const std::string& path) {
  std::uint64_t size = 0;
  for (const ListedFile& file : files) {
    size += stored_size_of(file.containers);
  }
  Report report;
  verify_size(size, budget, report);
  return print(report, path);
}

int run_check(const Arguments& arguments) {
  const std::string& path = arguments.operands().front();
  Demands demands{.gpus = architectures(arguments, "gpu"),
                  .coverage = {driver_version(arguments), arguments.has("relocatable"),
                               arguments.has("every-container")},
                  .budget = size_budget(arguments),
                  .kernels = kernel_names(arguments),
                  .load = arguments.has("load")};
  for (const char* option : {"gpu", "driver", "kernel", "relocatable", "load"}) {
    if (arguments.has(option)) {
      demands.questions.emplace_back(option);
    }
  }
  std::atomic<bool> is_all_read = true;
  const std::vector<ListedFile> files =
      read_to_check(path, [&](const std::string& message, Trouble) {
        report_error(message);
        is_all_read = false;
      });
  bool passed = is_all_read;
  if (demands.budget && files.front().path != path) {
    passed &= check_total_size(files, *demands.budget, path);
    demands.budget.reset();
  }
  for (const ListedFile& file : files) {
    passed &= check_without_gpu(file, demands);
  }
  if (!passed) {
    return 1;
  }
  return demands.load ? check_on_gpus(files, demands.coverage.every_container) : 0;
}

}  // namespace

Command extract_command() {
  return {"extract",
          "FILE -o FOLDER [options]",
          "Decompress the images in a file, and write each to a file of its own.",
          Command::Operands::one,
          {{"output", "o", "FOLDER", "Write the images into this folder."},
           {"arch", "", "ARCH,...",
            "Write only the images for these architectures, such as 80,90a.", many},
           {"kind", "", "cubin|ptx|ltoir|tileir|reloc-ptx|optix-ir|llvm-ir,...",
            "Write only the images of these kinds, as 'fatbin list' names them.", many}},
          run_extract};
}

Command repack_command() {
  return {
      "repack",
      "FILE -o FILE [options]",
      "Remove images from a fatbin or recompress it, or turn a solid pack into ordinary fatbins.",
      Command::Operands::one,
      {{"output", "o", "FILE", "Write the result to this file, which may be the input."},
       {"keep", "", "ARCH,...",
        "Keep only the images for exactly these architectures, so that 90 does not keep 90a.",
        many},
       {"compress-mode", "", "none|speed|balance|size",
        "Recompress every image in this mode. With none, decompress it."}},
      run_repack};
}

Command check_command() {
  return {
      "check",
      "PATH [options]",
      "Verify a file, wheel or folder, and say which image each GPU would run, or why none would.",
      Command::Operands::one,
      {{"gpu", "", "ARCH,...",
        "Fail unless each of these GPUs has an image that it can run. Write them like 80,90, "
        "8.6, H100 or native.",
        many},
       {"driver", "", "VERSION",
        "Check for a driver of this CUDA version, such as 12.2. Without --gpu, fail unless "
        "that driver can use every image."},
       {"kernel", "", "NAME,...", "Fail unless every image has these kernels.", many},
       {"max-size", "", "N[kB|MB|GB]",
        "Fail if the device code takes more than this many bytes of the file, such as 40MB."},
       {"every-container", "", "",
        "With --gpu, demand an image for each GPU in every fatbin of the file, even where there is "
        "evidence that the GPU does without it."},
       {"relocatable", "", "",
        "Check which image a device link would take, in place of which one would run."},
       {"load", "", "",
        "Also load the code on this machine's GPUs. If there is no GPU, exit with status 77."}},
      run_check};
}

}  // namespace fatbin

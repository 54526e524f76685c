#include <mutex>

#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "container/input.hpp"
#include "container/variant_list.hpp"
#include "inspect/amounts.hpp"
#include "inspect/coverage.hpp"
#include "inspect/load.hpp"
#include "inspect/modules.hpp"
#include "inspect/optix.hpp"
#include "inspect/verify.hpp"
#include "package/folder.hpp"
#include "package/listing.hpp"
#include "package/wheel.hpp"
#include "support/file.hpp"

namespace fatbin {
namespace {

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

/// What `check` asks of a file, or of each variant.
struct Demands {
  std::vector<Arch> gpus;
  CoverageQuestion coverage;
  Strings kernels;
  bool load;
  bool no_stubs;
  /// The options that were given and that ask about the content of an image.
  Strings questions = {};
};

Demands demands_of(const Arguments& arguments) {
  Demands demands{.gpus = architectures(arguments, "gpu"),
                  .coverage = {driver_version(arguments), arguments.has("relocatable"),
                               arguments.has("every-container"), arguments.has("no-jit")},
                  .kernels = kernel_names(arguments),
                  .load = arguments.has("load"),
                  .no_stubs = arguments.has("no-stubs")};
  if (demands.coverage.no_jit && demands.gpus.empty()) {
    throw Error("--no-jit needs the GPUs, as in --gpu 80,90");
  }
  for (const char* option : {"gpu", "driver", "kernel", "relocatable", "load", "no-stubs"}) {
    if (arguments.has(option)) {
      demands.questions.emplace_back(option);
    }
  }
  return demands;
}

/// For a file whose images are sound.
void judge(const ListedFile& file, const Demands& demands, Report& report) {
  const std::vector<Container>& containers = file.containers;
  const DeviceCode code(containers, file.vendor_library);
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
  if (demands.no_stubs || !demands.gpus.empty()) {
    find_hollow_kernels(code, demands.gpus, demands.no_stubs, report);
  }
  warn_of_uneven_templates(code, demands.gpus, report);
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

/// The files to judge, each with its report. Those that could not be read have only a report.
class Examination {
 public:
  void add(const std::string& path) {
    std::mutex mutex;
    const Complaint complain = [&](const std::string& message, Trouble) {
      const std::scoped_lock lock(mutex);
      // The message names the file.
      others_.push_back({.path = "", .failures = {message}});
    };
    try {
      for (ListedFile& file : read_to_check(path, complain)) {
        verify(std::move(file), path);
      }
    } catch (const Error& error) {
      complain(error.what(), Trouble::not_opened);
    }
  }

  void run(const Demands& demands, std::optional<std::uint64_t> budget,
           const std::string& subject) {
    // The set of all bare files takes their place.
    if (bare_.containers.size() > 1) {
      bare_.path = formatted("{} ({})", subject, counted(bare_.containers.size(), "bare image"));
      bare_report_.details.clear();
    }
    if (!bare_.containers.empty()) {
      bare_report_.path = bare_.path;
      files_.push_back(std::move(bare_));
      reports_.push_back(std::move(bare_report_));
    }
    if (budget) {
      const bool is_one = files_.size() == 1 && files_.front().path == subject;
      verify_size(size_, *budget,
                  is_one ? reports_.front() : others_.emplace_back(Report{subject}));
    }
    for (std::size_t index = 0; index < files_.size(); ++index) {
      ListedFile& file = files_[index];
      about(file.path, [&] {
        file.containers = with_bare_images_joined(std::move(file.containers));
        judge(file, demands, reports_[index]);
      });
    }
  }

  void load(const Driver& driver, bool every_container) {
    for (std::size_t index = 0; index < files_.size(); ++index) {
      check_loading(DeviceCode(files_[index].containers, files_[index].vendor_library), driver,
                    every_container, reports_[index]);
    }
  }

  [[nodiscard]] std::vector<Report> reports() const {
    std::vector<Report> all = reports_;
    all.insert(all.end(), others_.begin(), others_.end());
    return all;
  }

 private:
  void verify(ListedFile file, const std::string& operand) {
    Report report{file.path};
    verify_payloads(DeviceCode(file.containers, file.vendor_library), report);
    if (!file.missing_decoder.empty()) {
      report.failures.push_back(
          formatted("its solid pack needs the file {}, which is missing; it came in the same wheel",
                    printable(file.missing_decoder)));
    }
    size_ += stored_size_of(file.containers);
    if (!report.failures.empty()) {
      others_.push_back(std::move(report));
    } else if (Container& first = file.containers.front(); first.bare &&
                                                           first.host == Container::Host::none &&
                                                           !file.path.starts_with(operand + ": ")) {
      bare_.path = file.path;
      bare_.containers.push_back(std::move(first));
      bare_.containers.back().archive_member = file.path == operand ? "" : file.path;
      bare_report_ = std::move(report);
    } else {
      files_.push_back(std::move(file));
      reports_.push_back(std::move(report));
    }
  }

  std::vector<ListedFile> files_;
  std::vector<Report> reports_;
  std::vector<Report> others_;
  ListedFile bare_;
  Report bare_report_;
  std::uint64_t size_ = 0;
};

void print(const std::vector<Report>& reports, const std::vector<Arch>& gpus) {
  Strings names;
  std::ranges::transform(gpus, std::back_inserter(names), &Arch::name);
  std::string text = table_of(reports, names);
  for (const Report& report : reports) {
    Strings lines = reports.size() == 1 || gpus.empty() ? report.details : Strings();
    extend(lines, report.lines);
    for (const std::string& line : lines) {
      text += printable(formatted("{}: {}", report.path, line)) + '\n';
    }
  }
  write_standard_output(text);
  for (const Report& report : reports) {
    for (const std::string& failure : report.failures) {
      report_error(report.path.empty() ? failure : formatted("{}: {}", report.path, failure));
    }
  }
}

int run_check(const Arguments& arguments) {
  const Demands demands = demands_of(arguments);
  const std::optional<std::uint64_t> budget = size_budget(arguments);
  Examination examination;
  for (const std::string& path : arguments.operands()) {
    examination.add(path);
  }
  const Strings& paths = arguments.operands();
  examination.run(demands, budget,
                  paths.size() == 1 ? paths.front() : paths.front() + " and the rest");
  const auto has_passed = [&] {
    return std::ranges::all_of(examination.reports(), &Strings::empty, &Report::failures);
  };
  std::optional<Driver> driver;
  if (demands.load && has_passed() && !driver.emplace().gpus().empty()) {
    examination.load(*driver, demands.coverage.every_container);
  }
  if (arguments.has("json")) {
    write_standard_output(as_json(examination.reports()));
  } else {
    print(examination.reports(), demands.gpus);
  }
  return !has_passed() ? 1 : driver && driver->gpus().empty() ? driver->skip() : 0;
}

}  // namespace

Command check_command() {
  return {
      "check",
      "PATH... [options]",
      "Verify files, wheels and folders, and say which image each GPU would run, or why none "
      "would.",
      Command::Operands::several,
      {{"gpu", "", "ARCH,...",
        "Fail unless each of these GPUs has an image that it can run. Write them like 80,90, "
        "8.6, H100 or native.",
        Option::Count::many},
       {"driver", "", "VERSION",
        "Check for a driver of this CUDA version, such as 12.2. Without --gpu, fail unless "
        "that driver can use every image."},
       {"kernel", "", "NAME,...", "Fail unless every image has these kernels.",
        Option::Count::many},
       {"max-size", "", "N[kB|MB|GB]",
        "Fail if the device code takes more than this many bytes of the file, such as 40MB."},
       {"no-jit", "", "", "With --gpu, fail if one of those GPUs would have to compile PTX."},
       {"no-stubs", "", "",
        "Fail if a kernel is only a trap, a failed assertion or a return for one GPU, and has a "
        "real body for another."},
       {"json", "", "", "Print all findings as one JSON object."},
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

#include <atomic>
#include <limits>

#include "cli/command.hpp"
#include "cli/common_options.hpp"
#include "inspect/breakdown.hpp"
#include "inspect/diff.hpp"
#include "inspect/rewrite.hpp"
#include "inspect/treemap.hpp"
#include "package/listing.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace fatbin {
namespace {

constexpr Option top_option = {"top", "", "N|all",
                               "Show this many rows in each ranking. The default is 20."};

BreakdownOptions breakdown_options(const Arguments& arguments) {
  const std::string text = arguments.value("top").value_or(arguments.has("markdown") ? "10" : "20");
  const auto top =
      text == "all" ? std::numeric_limits<std::uint32_t>::max() : parse_number(text).value_or(0);
  if (top == 0) {
    throw Error("--top takes a positive number or 'all', not '{}'", text);
  }
  return {arguments.has("json"), top, arguments.value("match").value_or("")};
}

void require_one_view(const Arguments& arguments) {
  const auto by = arguments.value("by");
  if (by && !is_one_of(*by, "arch member kernel section")) {
    throw Error("--by takes arch, member, kernel or section, not '{}'", *by);
  }
  if (arguments.has("totals") && (arguments.has("kernels") || arguments.has("json"))) {
    throw Error("--totals excludes --kernels and --json");
  }
  if (by && (arguments.has("totals") || arguments.has("kernels"))) {
    throw Error("--by excludes --totals and --kernels");
  }
  if (arguments.has("match") && by != "kernel") {
    throw Error("--match needs --by kernel");
  }
  if (arguments.has("top") && by != "member" && by != "kernel") {
    throw Error("--top needs --by member or --by kernel");
  }
}

void print_images(const std::vector<ListedFile>& files, const Arguments& arguments) {
  const ListOptions options{arguments.has("kernels"), arguments.has("totals")};
  if (arguments.has("json")) {
    write_standard_output(list_as_json(files, options));
    return;
  }
  for (const ListedFile& file : files) {
    write_standard_output((&file == files.data() ? "" : "\n") + list_as_table(file, options));
  }
  if (files.size() > 1) {
    write_standard_output("\n" + list_by_arch(files, {}));
  }
}

int run_list(const Arguments& arguments) {
  require_one_view(arguments);
  const BreakdownOptions options = breakdown_options(arguments);
  const auto by = arguments.value("by");
  const auto page = arguments.value("html");
  Strings inputs = arguments.operands();
  extend(inputs, arguments.options_files());
  require_distinct(inputs, {page.value_or("")});

  // One unreadable file among many does not hide the others.
  std::vector<ListedFile> files;
  std::atomic<int> status = 0;
  const Complaint complain = [&](const std::string& message, Trouble trouble) {
    (trouble == Trouble::damaged ? warn : report_error)(message);
    status |= trouble == Trouble::damaged ? 0 : 1;
  };
  for (const std::string& path : arguments.operands()) {
    try {
      std::ranges::move(read_listed(path, complain), std::back_inserter(files));
    } catch (const Error& error) {
      report_error(error.what());
      status = 1;
    }
  }
  if (status != 0 && files.empty() && (by || page)) {
    return status;
  }
  if (const ImageFilter filter{architectures(arguments, "arch")}; !filter.architectures.empty()) {
    for (ListedFile& file : files) {
      file.size = 0;
      for (Container& container : file.containers) {
        std::erase_if(container.entries,
                      [&](const Entry& entry) { return !filter.accepts(entry); });
      }
    }
  }
  const KernelCosts costs =
      page || by == "kernel" || by == "section" ? measure_kernels(files) : KernelCosts();
  if (page == "-") {
    write_standard_output(treemap_page(files, costs));
  } else if (page) {
    write_file(*page, Rope(treemap_page(files, costs)));
  }
  if (by == "kernel" || by == "section") {
    write_standard_output(
        (by == "kernel" ? list_by_kernel : list_by_section)(files, costs, options));
  } else if (by) {
    write_standard_output((by == "arch" ? list_by_arch : list_by_member)(files, options));
  } else if (!page || options.json || arguments.has("totals") || arguments.has("kernels")) {
    print_images(files, arguments);
  }
  return status;
}

int run_diff(const Arguments& arguments) {
  const Strings& paths = arguments.operands();
  if (paths.size() != 2) {
    throw Error("name two builds: fatbin diff OLD NEW [options]");
  }
  const BreakdownOptions options = breakdown_options(arguments);
  const Strings gates = split(lower_case(join(arguments.values("fail-on"), ",")), ",; ");
  const auto is_kind = [](const std::string& word) { return is_one_of(word, kinds_of_change); };
  if (!std::ranges::all_of(gates, is_kind) || (gates.empty() && arguments.has("fail-on"))) {
    throw Error("--fail-on takes some of lost, spills, registers and code, not '{}'",
                join(arguments.values("fail-on"), ","));
  }
  if (options.json && arguments.has("markdown")) {
    throw Error("--json and --markdown exclude one another");
  }
  // The kernels of a file that is left out would count as changes.
  std::atomic<bool> is_all_read = true;
  const Complaint complain = [&](const std::string& message, Trouble) {
    report_error(message);
    is_all_read = false;
  };
  const std::vector<ListedFile> old_files = read_listed(paths[0], complain);
  const std::vector<ListedFile> new_files = read_listed(paths[1], complain);
  if (!is_all_read) {
    return 1;
  }
  const Diff diff(old_files, new_files);
  write_standard_output(options.json                ? diff.as_json()
                        : arguments.has("markdown") ? diff.as_markdown(options.top)
                                                    : diff.as_text(options.top));
  int status = 0;
  for (const std::string& kind : distinct(gates)) {
    if (diff.count_of(kind) != 0) {
      report_error(formatted("{} has {}", paths[1], diff.describe(kind)));
      status = 1;
    }
  }
  return status;
}

}  // namespace

Command list_command() {
  return {
      "list",
      "PATH... [options]",
      "Show the images in fatbins, objects, libraries, programs, wheels and folders.",
      Command::Operands::several,
      {{"kernels", "", "", "Show the kernels of each cubin and PTX image."},
       {"totals", "", "", "Show only the totals by architecture and kind."},
       {"by", "", "arch|member|kernel|section",
        "Add up the bytes of all files by architecture, by archive member or file, by kernel, or "
        "by what they hold. By kernel, also show registers, spills and memory."},
       {"arch", "", "ARCH,...", "Count only the images for these architectures, such as 80,90a.",
        Option::Count::many},
       {"match", "", "TEXT", "With --by kernel, show only the kernels with this in their name."},
       top_option,
       {"html", "", "FILE",
        "Write a web page that draws the sizes as a treemap. It needs no network."},
       {"json", "", "", "Print JSON, with an object for each image, or for each row of --by."}},
      run_list};
}

Command diff_command() {
  return {"diff",
          "OLD NEW [options]",
          "Show the kernels that came, went or changed between two builds, with their resources.",
          Command::Operands::several,
          {top_option,
           {"fail-on", "", "lost|spills|registers|code,...",
            "Fail if a GPU has lost a kernel, if a kernel spills more or has more registers, or if "
            "its instructions have changed.",
            Option::Count::many},
           {"markdown", "", "", "Print a short summary for a pull request."},
           {"json", "", "", "Print all changes as one JSON object."}},
          run_diff};
}

}  // namespace fatbin

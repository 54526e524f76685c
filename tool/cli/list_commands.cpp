#include <atomic>
#include <limits>

#include "cli/command.hpp"
#include "inspect/diff.hpp"
#include "inspect/treemap.hpp"
#include "package/listing.hpp"
#include "support/error.hpp"
#include "support/file.hpp"

namespace fatbin {
namespace {

constexpr Option top_option = {"top", "", "N|all",
                               "Show this many rows in each ranking. The default is 20."};

BreakdownOptions breakdown_options(const Arguments& arguments) {
  const std::string text = arguments.value("top").value_or("20");
  const auto top =
      text == "all" ? std::numeric_limits<std::uint32_t>::max() : parse_number(text).value_or(0);
  if (top == 0) {
    throw Error("--top takes a positive number or 'all', not '{}'", text);
  }
  return {arguments.has("json"), top};
}

void require_one_view(const Arguments& arguments) {
  const auto by = arguments.value("by");
  if (by && by != "arch" && by != "member" && by != "kernel") {
    throw Error("--by takes arch, member or kernel, not '{}'", *by);
  }
  if (arguments.has("totals") && (arguments.has("kernels") || arguments.has("json"))) {
    throw Error("--totals excludes --kernels and --json");
  }
  if (by && (arguments.has("totals") || arguments.has("kernels"))) {
    throw Error("--by excludes --totals and --kernels");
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
  const KernelCosts costs = page || by == "kernel" ? measure_kernels(files) : KernelCosts();
  if (page == "-") {
    write_standard_output(treemap_page(files, costs));
  } else if (page) {
    write_file(*page, Rope(treemap_page(files, costs)));
  }
  if (by == "kernel") {
    write_standard_output(list_by_kernel(files, costs, options));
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
  write_standard_output(diff(old_files, new_files, options));
  return 0;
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
       {"by", "", "arch|member|kernel",
        "Add up the bytes of all files by architecture, by archive member or file, or by kernel."},
       top_option,
       {"html", "", "FILE",
        "Write a web page that draws the sizes as a treemap. It needs no network."},
       {"json", "", "", "Print JSON, with an object for each image, or for each row of --by."}},
      run_list};
}

Command diff_command() {
  return {"diff",
          "OLD NEW [options]",
          "Show the architectures and kernels that were added, were removed or changed in size "
          "between two builds.",
          Command::Operands::several,
          {top_option, {"json", "", "", "Print all changes as one JSON object."}},
          run_diff};
}

}  // namespace fatbin

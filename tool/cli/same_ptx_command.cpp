#include <algorithm>

#include "cli/command.hpp"
#include "inspect/same_ptx.hpp"
#include "package/folder.hpp"
#include "package/listing.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

void print_advice(const std::string& subject, const std::vector<Passes>& sources) {
  const SharedPasses shared = find_shared_passes(sources);
  std::string text = printable(subject) + ": ";
  if (shared.runs == 0) {
    text += "it makes no PTX for a plain architecture, so there is nothing to compare";
  } else if (shared.saved == 0) {
    text += "no run of the front end can be saved";
  } else {
    text += formatted("this saves {} of {} runs of the front end:\n  PTX_ARCHITECTURE",
                      shared.saved, shared.runs);
    for (const std::uint32_t sm : shared.list) {
      text += formatted(" {}", sm);
    }
  }
  write_standard_output(text + '\n');
}

/// One fatbin that cannot be judged does not hide the others.
template <typename Work>
bool succeeds(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    report_error(error.what());
    return false;
  }
}

bool advise_on_build(const std::string& folder) {
  constexpr std::string_view work_folder = ".fatbin.dir";
  bool found = false;
  bool finished = true;
  for (const FolderEntry& entry : list_folder(folder)) {
    const std::filesystem::path path = (to_path(folder) / to_path(entry.name)).lexically_normal();
    std::string subject = from_path(path.parent_path());
    if (path.filename() == "passes.txt" &&
        (subject.ends_with(work_folder) || entry.name == "passes.txt")) {
      found = true;
      subject = subject.empty() ? folder : subject.substr(0, subject.rfind(work_folder));
      finished &= succeeds(
          [&] { about(subject, [&] { print_advice(subject, read_passes(from_path(path))); }); });
    }
  }
  if (!found) {
    throw Error("{}: no add_fatbin makes PTX there; name a build folder, a fatbin or a library",
                folder);
  }
  return finished;
}

void advise_on_file(const std::string& path) {
  std::vector<Passes> sources;
  for (const ListedFile& file :
       read_listed(path, [](const std::string& message, Trouble) { warn(message); })) {
    std::ranges::transform(file.containers, std::back_inserter(sources), passes_in);
  }
  const auto has_ptx = [](const auto& pass) { return static_cast<bool>(pass.second); };
  about(path, [&] {
    if (std::ranges::none_of(sources, [&](const Passes& passes) {
          return std::ranges::count_if(passes, has_ptx) > 1;
        })) {
      throw Error("no module has PTX for two plain architectures; name the build folder instead");
    }
    print_advice(path, sources);
  });
}

int run_same_ptx(const Arguments& arguments) {
  bool fine = true;
  for (const std::string& path : arguments.operands()) {
    const bool could_read = succeeds([&] {
      if (is_folder(path)) {
        fine &= advise_on_build(path);
      } else {
        advise_on_file(path);
      }
    });
    fine &= could_read;
  }
  return fine ? 0 : 1;
}

}  // namespace

Command same_ptx_command() {
  return {"same-ptx",
          "PATH...",
          "Find the architectures that could share their PTX, to save build time. It reads a build "
          "folder, a fatbin or a library, and prints the shortest PTX_ARCHITECTURE for add_fatbin "
          "that changes no machine code.",
          Command::Operands::several,
          {},
          run_same_ptx};
}

}  // namespace fatbin

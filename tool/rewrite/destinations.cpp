#include "rewrite/destinations.hpp"

#include <map>
#include <set>

#include "package/folder.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

namespace fs = std::filesystem;

/// A link that cannot be resolved leads to what it spells.
fs::path next_in_chain(const fs::path& link) {
  const fs::path target = link.parent_path() / fs::read_symlink(link);
  try {
    return own_name(target);
  } catch (const fs::filesystem_error&) {
    return fs::absolute(target).lexically_normal();
  }
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

/// Without a slash at the end, and with a real name in place of `.`.
fs::path named_folder(const std::string& folder) {
  const fs::path path = (fs::absolute(to_path(folder)) / "").lexically_normal();
  return path.parent_path();
}

template <typename Work>
void on_file_system(const Work& work) {
  try {
    work();
  } catch (const fs::filesystem_error& failure) {
    throw Error("{}: {}", from_path(failure.path2().empty() ? failure.path1() : failure.path2()),
                failure.code().message());
  }
}

}  // namespace

Destinations::Destinations(const Strings& paths, Form form, const std::string& output)
    : form_(form) {
  allow_many_open_files();
  on_file_system([&] {
    std::error_code no_temporary_folder;
    const bool names_a_folder = is_folder(output) || !to_path(output).has_filename();
    const bool into_folder =
        form == Form::copy && (paths.size() > 1 || (names_a_folder && !is_folder(paths.front())));
    Strings outputs;
    for (const std::string& path : paths) {
      const std::string own = from_path(to_path(output) / named_folder(path).filename());
      outputs.push_back(into_folder ? own : form == Form::in_place ? path : output);
    }
    for (const std::string& path : paths) {
      if (std::error_code cause; !fs::exists(fs::status(to_path(path), cause))) {
        throw Error("cannot read {}: {}", path, cause.message());
      }
    }
    if (form == Form::copy) {
      require_distinct(paths, outputs);
    }
    if (into_folder && !is_folder(output)) {
      make_folder(output);
      new_folder_ = output;
    }
    remove_leftovers(from_path(fs::temp_directory_path(no_temporary_folder)));
    for (const std::string& path : form == Form::dry_run ? Strings() : outputs) {
      remove_leftovers(from_path(named_folder(path).parent_path()));
    }
    for (std::size_t index = 0; index < paths.size(); ++index) {
      const fs::file_status status = fs::status(to_path(outputs[index]));
      if (is_folder(paths[index])) {
        add_folder(paths[index], outputs[index]);
      } else if (fs::exists(status) && !fs::is_regular_file(status)) {
        throw Error("{} is not a regular file, so the result could not be read back",
                    outputs[index]);
      } else {
        items_.push_back({paths[index], outputs[index], true});
      }
    }
    if (form != Form::copy) {
      drop_links_to_other_items();
    }
  });
}

Destinations::~Destinations() {
  staged_.clear();
  std::error_code has_results;
  fs::remove(to_path(new_folder_), has_results);
}

std::string Destinations::stage(const std::string& folder, const std::string& output) {
  const fs::path target = named_folder(output);
  if (fs::exists(target) && !(fs::is_directory(target) && fs::is_empty(target))) {
    throw Error("{} exists already; name a new folder for the copy of {}", output, folder);
  }
  if (is_within(fs::weakly_canonical(target), fs::canonical(to_path(folder)))) {
    throw Error("{} lies within {}; name a folder outside it", output, folder);
  }
  if (!fs::is_directory(target.parent_path())) {
    throw Error("cannot write {}: the folder that would hold it does not exist", output);
  }
  final_names_.push_back(from_path(target));
  return staged_
      .emplace_back(from_path(target.parent_path()),
                    [&](const std::string& name) {
                      if (!fs::create_directory(to_path(name), to_path(folder))) {
                        throw std::system_error(std::make_error_code(std::errc::file_exists));
                      }
                    })
      .path();
}

void Destinations::add_folder(const std::string& folder, const std::string& output) {
  using Type = FolderEntry::Type;
  const std::vector<FolderEntry> entries = list_folder(folder);
  const fs::path root = fs::canonical(to_path(folder));
  const bool copies = form_ == Form::copy;
  const fs::path destination = to_path(copies ? stage(folder, output) : output);
  if (copies) {
    fs::permissions(destination, fs::perms::owner_all, fs::perm_options::add);
  }
  if (form_ == Form::in_place) {
    remove_leftovers(folder);
  }
  for (const FolderEntry& entry : entries) {
    const fs::path from = to_path(folder) / to_path(entry.name);
    const fs::path to = destination / to_path(entry.name);
    if (form_ == Form::in_place && entry.type == Type::folder) {
      remove_leftovers(from_path(from));
    }
    const bool stays_inside = entry.type == Type::link && is_within(next_in_chain(from), root);
    if (!stays_inside && may_hold_device_code(from_path(from), may_hold_containers)) {
      items_.push_back({from_path(from), form_ == Form::dry_run ? "" : from_path(to), false});
    } else if (!copies) {
      continue;
    } else if (entry.type == Type::link) {
      const fs::path target = next_in_chain(from);
      fs::create_symlink(
          stays_inside ? target.lexically_relative(own_name(from).parent_path()) : target, to);
    } else if (entry.type == Type::folder) {
      fs::create_directory(to, from);
      fs::permissions(to, fs::perms::owner_all, fs::perm_options::add);
    } else if (entry.type == Type::file) {
      fs::copy_file(from, to);
      // Python compares it with the time that its compiled files record.
      fs::last_write_time(to, fs::last_write_time(from));
    } else {
      throw Error("{} is neither a file, a folder nor a link, and cannot be copied",
                  from_path(from));
    }
  }
}

/// Such a link stays, since what it leads to is shrunk. Any other is replaced by a file.
void Destinations::drop_links_to_other_items() {
  std::set<fs::path> names;
  std::erase_if(items_, [&](const ShrinkItem& item) {
    return !names.insert(own_name(to_path(item.input))).second;
  });
  std::erase_if(items_, [&](const ShrinkItem& item) {
    const fs::path path = to_path(item.input);
    return fs::is_symlink(path) && fs::exists(path) && names.contains(next_in_chain(path));
  });
}

std::vector<std::vector<ShrinkItem>> Destinations::groups() const {
  std::map<std::string, std::size_t> by_identity;
  std::vector<std::vector<ShrinkItem>> groups;
  for (const ShrinkItem& item : items_) {
    const auto [found, is_new] = by_identity.emplace(file_identity(item.input), groups.size());
    groups.resize(groups.size() + (is_new ? 1 : 0));
    groups[found->second].push_back(item);
  }
  return groups;
}

void Destinations::keep_times() {
  for (const ShrinkItem& item : items_) {
    std::error_code unreadable;  // That is reported when the file is read.
    const fs::file_time_type time = fs::last_write_time(to_path(item.input), unreadable);
    if (form_ != Form::dry_run && !unreadable) {
      times_.emplace_back(item.output, time);
    }
  }
}

void Destinations::commit() {
  on_file_system([&] {
    for (const auto& [output, time] : times_) {
      if (fs::exists(to_path(output)) && fs::last_write_time(to_path(output)) != time) {
        fs::last_write_time(to_path(output), time);
      }
    }
  });
  auto name = final_names_.begin();
  for (const TemporaryPath& folder : staged_) {
    on_file_system([&] { fs::rename(to_path(folder.path()), to_path(*name++)); });
  }
}

}  // namespace fatbin

#include "package/folder.hpp"

#include <algorithm>

#include "package/wheel.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {

std::vector<FolderEntry> list_folder(const std::string& folder) {
  using Type = FolderEntry::Type;
  std::vector<FolderEntry> entries;
  for (std::vector<std::filesystem::path> open = {to_path(folder)}; !open.empty();) {
    const std::filesystem::path current = std::move(open.back());
    open.pop_back();
    try {
      for (const auto& entry : std::filesystem::directory_iterator(current)) {
        if (is_temporary_name(from_path(entry.path().filename()))) {
          continue;
        }
        const auto type = entry.is_symlink()        ? Type::link
                          : entry.is_directory()    ? Type::folder
                          : entry.is_regular_file() ? Type::file
                                                    : Type::other;
        entries.push_back({from_path(entry.path().lexically_relative(to_path(folder))), type});
        if (type == Type::folder) {
          open.push_back(entry.path());
        }
      }
    } catch (const std::system_error& failure) {
      throw Error("cannot read {}: {}", from_path(current), failure.code().message());
    }
  }
  std::ranges::sort(entries, {}, &FolderEntry::name);
  return entries;
}

bool is_folder(const std::string& path) {
  std::error_code missing;
  return std::filesystem::is_directory(to_path(path), missing);
}

bool may_hold_device_code(const std::string& path, FileFilter is_wanted) {
  std::error_code missing;
  if (!std::filesystem::is_regular_file(to_path(path), missing)) {
    return false;
  }
  try {
    return has_wheel_name(path) || is_wanted(read_file(path).bytes());
  } catch (const Error&) {
    // The caller then reports this file, and goes on with the others.
    return true;
  }
}

}  // namespace fatbin

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "package/wheel.hpp"

namespace fatbin {

struct FolderEntry {
  enum class Type : std::uint8_t { file, link, folder, other };

  /// Below the folder.
  std::string name;
  Type type;
};

/// All that is below `folder`, sorted, so each folder precedes its content. Links are not followed,
/// and our own temporary files are left out.
std::vector<FolderEntry> list_folder(const std::string& folder);

bool is_folder(const std::string& path);
/// Is this file, which was found in a folder, worth opening? Wheels are known by their name.
bool may_hold_device_code(const std::string& path, FileFilter is_wanted);

}  // namespace fatbin

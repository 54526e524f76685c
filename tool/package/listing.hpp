#pragma once

#include <filesystem>
#include <functional>

#include "inspect/list.hpp"
#include "support/error.hpp"

namespace fatbin {

/// A folder may have files that only start like ours. One that cannot be opened may be any.
enum class Trouble : std::uint8_t { damaged, not_opened };
/// It may be called from several threads.
using Complaint = std::function<void(const std::string& message, Trouble)>;

/// All device code in one file, which is no wheel.
ListedFile list_file(const std::string& path, const Blob& content);

/// Where the relative path `name` leads from the folder of `file`.
std::filesystem::path beside(const std::string& file, const std::string& name);
/// Like the loader, this looks from the file's own folder, and from where its link leads.
bool finds_decoder(const std::string& file, const std::string& decoder);

/// A file, or the files with device code in a folder or a wheel. A file with several names comes
/// once, and one that cannot be read gets a complaint unless it is `path` itself.
std::vector<ListedFile> read_listed(const std::string& path, const Complaint& complain);

}  // namespace fatbin

#pragma once

#include <functional>

#include "inspect/list.hpp"
#include "support/error.hpp"

namespace fatbin {

/// It may be called from several threads.
using Complaint = std::function<void(const std::string& message)>;

bool is_wheel(const std::string& path, Bytes content);

/// A file, or the files with device code in a folder or a wheel. A file with several names comes
/// once, and one that cannot be read gets a complaint unless it is `path` itself.
std::vector<ListedFile> read_listed(const std::string& path, const Complaint& complain = warn);

}  // namespace fatbin

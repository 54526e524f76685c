#pragma once

#include "inspect/list.hpp"

namespace fatbin {

/// A file, or the files with device code in a folder or a wheel. A file with several names comes
/// once, and one that cannot be read gets a warning unless it is `path` itself.
std::vector<ListedFile> read_listed(const std::string& path);

}  // namespace fatbin

// `fatbin diff`: the architectures and kernels that came, went or grew between two builds.
#pragma once

#include "inspect/breakdown.hpp"

namespace fatbin {

/// Each side counts as a whole, so code that moves to another file or member has not changed.
std::string diff(const std::vector<ListedFile>& old_files, const std::vector<ListedFile>& new_files,
                 BreakdownOptions options);

}  // namespace fatbin

// NVRTC cannot list the headers that it read. These are two ways to find them.
#pragma once

#include <string>

#include "support/text.hpp"

namespace fatbin {

/// The headers named in the output of `--fdevice-time-trace`, which NVRTC has from 12.9 on.
Strings headers_in_trace(std::string_view json);

struct ScannedHeaders {
  Strings files;
  /// False if a macro supplies some name, which only the trace can follow.
  bool complete = true;
};

/// Follows the `#include` lines of `source` without regard to conditions, so it finds too many
/// rather than too few.
ScannedHeaders scan_headers(const std::string& source, const Strings& pre_included,
                            const Strings& folders);

/// All that look like headers, below the folders of `files` and below `folders`.
Strings files_in_reach(const Strings& files, const Strings& folders);

}  // namespace fatbin

#pragma once

#include <optional>
#include <vector>

#include "container/pack_options.hpp"
#include "image/arch.hpp"
#include "support/text.hpp"

namespace fatbin {

struct ShrinkOptions {
  /// With none, every image stays.
  std::vector<std::uint32_t> gpus = {};
  bool keep_ptx = false;
  /// A file whose oldest driver cannot read this mode gets the best that it can.
  std::optional<CompressMode> mode = {};
  std::optional<Version> driver = {};
  /// Put the containers of a linked file into a pack.
  bool solid = false;
  /// The names of files that stay as they are.
  Strings skipped = {};
};

/// A file to shrink.
struct Subject {
  std::string path;
  /// The user named it. Otherwise it was found in a folder or a wheel.
  bool named = true;
};

}  // namespace fatbin

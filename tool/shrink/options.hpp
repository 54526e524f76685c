#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "container/pack_options.hpp"
#include "image/arch.hpp"
#include "support/bytes.hpp"
#include "support/text.hpp"

namespace fatbin {

class Assembly;

enum class Strip : std::uint8_t { lineinfo, debug };

struct ShrinkOptions {
  /// With none, every image stays.
  std::vector<std::uint32_t> gpus = {};
  bool keep_ptx = false;
  /// A file whose oldest driver cannot read this mode gets the best that it can.
  std::optional<CompressMode> mode = {};
  std::optional<Version> driver = {};
  /// Put the containers of a linked file into a pack.
  bool solid = false;
  /// In place of the tool's own loader.
  Blob loader = {};
  /// The names of files that stay as they are.
  Strings skipped = {};
  std::optional<Strip> strip = {};
  /// If it is set, the GPUs gain machine code, and no image goes.
  Assembly* assembly = nullptr;
};

/// A file to shrink.
struct Subject {
  std::string path;
  /// The user named it. Otherwise it was found in a folder or a wheel.
  bool named = true;
  /// From its folder to a decoder that it may share with others. Empty if it must have its own.
  std::string decoder_path = {};
  /// Gets each further share of the work on it, of 1 in all. Any thread may call it.
  std::function<void(double)> advance = [](double) {};
};

}  // namespace fatbin

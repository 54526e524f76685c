// Decides which images of a file stay, before anything is written.
#pragma once

#include "inspect/device_code.hpp"
#include "shrink/options.hpp"

namespace fatbin {

/// What becomes of one container.
struct Choice {
  std::vector<Entry> entries;
  /// Fewer will do if only the driver's own link can read the container.
  std::vector<Entry> entries_for_driver;
};

struct Plan {
  /// By the number of the container.
  std::vector<Choice> choices;
  /// For fatbins, which the driver must be able to read.
  std::optional<CompressMode> mode = {};
  /// For packs, which no driver reads.
  std::optional<CompressMode> pack_mode = {};
  bool solid = false;
  Blob loader = {};
  std::string decoder_path = {};
  /// Gets the decoded bytes that have been packed since its last call.
  std::function<void(std::uint64_t)> advance = [](std::uint64_t) {};
  /// The driver that the user named cannot read zstd.
  bool replaces_zstd = false;
  /// The file is for other GPUs, and stays as it is.
  bool leaves_alone = false;
  Strings notes = {};
};

/// Only its own program knows how a container outside CUDA's sections is read.
inline bool can_be_pruned(const Container& container) {
  return !container.among_other_data && !container.offloaded;
}

/// Throws if no listed GPU would get any kernel from the file.
Plan plan_for(const DeviceCode& code, const Subject& subject, const ShrinkOptions& options);

}  // namespace fatbin

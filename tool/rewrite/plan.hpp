// What each container of a file becomes. The writers in this folder decide nothing of that.
#pragma once

#include "container/container.hpp"
#include "container/pack_options.hpp"
#include "support/text.hpp"

namespace fatbin {

struct Choice {
  std::vector<Entry> entries;
  /// Fewer will do if only the driver's own link can read the container.
  std::vector<Entry> entries_for_driver;
  /// Some are not the container's own, so it is written anew even if it grows.
  bool has_new_images = false;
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
  /// Hears of each container that stays as it is, since its new images have no room.
  std::function<void(const Container&)> is_stuck = [](const Container&) {};
  /// The driver that the user named cannot read zstd.
  bool replaces_zstd = false;
  /// The file is for other GPUs, and stays as it is.
  bool leaves_alone = false;
  Strings notes = {};

  /// Calls `is_stuck` if the container was to get new images.
  void keep_unchanged(const Container& container) const {
    if (choices[container.number].has_new_images) {
      is_stuck(container);
    }
  }
};

}  // namespace fatbin

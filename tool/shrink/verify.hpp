#pragma once

#include "shrink/choice.hpp"

namespace fatbin {

/// What the comparison of a file with its shrunk form has found.
struct Changes {
  /// Of the containers that could be rewritten.
  std::uint64_t code_before = 0;
  std::uint64_t code_after = 0;
  /// Containers that had nothing for the listed GPUs, and those that had something. The first do
  /// not count in a library that has a container for each GPU.
  std::uint64_t emptied = 0;
  std::uint64_t serving = 0;
  bool newly_uses_zstd = false;

  Changes& operator+=(const Changes& other);
};

/// Reads `after` afresh, and throws unless each listed GPU gets the same images from it as from
/// `before`, and each wrapper leads to the same container. Neither is an archive.
Changes verify_shrunk(const Blob& before, const Blob& after, const ShrinkOptions& options);

}  // namespace fatbin

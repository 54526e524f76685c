// Many modules of a library are made from the same templates. A few of them lead, and each other
// one is compressed against the leader that it has most in common with.
#pragma once

#include <cstdint>
#include <vector>

#include "pack_format.h"
#include "support/bytes.hpp"

namespace fatbin::solid {

struct Sketch {
  /// Hashes of a sample of the short runs of bytes in a module's streams.
  std::vector<std::uint32_t> hashes;
  std::uint64_t stream_size = 0;

  /// Takes about one run in `rarity`, which is a power of two.
  void add(Bytes stream, std::uint32_t rarity);
};

/// For each module, the one that it follows, or FATBIN_NONE. A leader may follow another, to the
/// depth that the format allows.
std::vector<std::uint32_t> choose_leaders(const std::vector<Sketch>& sketches);

}  // namespace fatbin::solid

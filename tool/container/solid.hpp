// A solid pack compresses each image against a neighbour. templates/unpack.c.in reads it too.
// Layout, little-endian: SolidHeader, a SolidRecord per image, then for each image its fatbin entry
// header, stored plainly, and one zstd frame with the payload's stream (columns.hpp).
// See docs/formats.md.
#pragma once

#include <vector>

#include "container/container.hpp"
#include "container/pack_options.hpp"

namespace fatbin {

struct SolidHeader {
  std::uint64_t magic = 0x44494c4f53544146;  ///< "FATSOLID"
  std::uint32_t version = 1;
  std::uint32_t count = 0;
  std::uint64_t size = 0;  ///< of the whole pack; a multiple of 8
  std::uint64_t checksum = 0;
};

struct SolidRecord {
  static constexpr std::uint32_t no_base = 0xffffffff;

  std::uint64_t offset = 0;  ///< of the entry header, which the frame follows
  std::uint32_t frame_size = 0;
  std::uint32_t base = no_base;  ///< the record whose stream is the frame's prefix
  std::uint32_t first_sm = 0;    ///< the GPUs that can use the image
  std::uint32_t last_sm = 0;
  std::uint64_t stream_size = 0;
};

bool is_solid(Bytes data);
/// Reads the pack at the start of `data`. Payloads are decoded when they are first used.
Container read_solid(const Blob& data);
Rope write_solid(std::vector<Entry> entries, CompressMode mode);

/// Covers every word of `pack` but the checksum field.
std::uint64_t solid_checksum(Bytes pack);

}  // namespace fatbin

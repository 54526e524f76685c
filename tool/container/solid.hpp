// A solid pack compresses the images of many modules against one another. The decoder in runtime/
// reads it, here as in users' programs, and solid/ writes it. See docs/formats.md.
#pragma once

#include <vector>

#include "container/container.hpp"
#include "container/pack_options.hpp"

namespace fatbin {

struct SolidHeader {
  std::uint64_t magic = 0x44494c4f53544146;  ///< "FATSOLID"
  std::uint32_t version = 2;
  std::uint32_t image_count = 0;
  std::uint64_t size = 0;  ///< of the whole pack; a multiple of 8
  /// Version 1 has a checksum in place of these two.
  std::uint32_t directory_frame_size = 0;
  std::uint32_t directory_size = 0;

  [[nodiscard]] bool is_known() const { return version == 1 || version == 2; }
};

bool is_solid(Bytes data);
/// The modules of the pack at the start of `data`. The first has the whole pack as `stored`, and
/// the others nothing. A payload is decoded each time that it is asked for.
std::vector<Container> read_solid(const Blob& data);
/// The entries may be compressed, and are decoded a few at a time. The pack has been read back.
/// `advance` gets the work that is done as decoded bytes, and may be called from any thread.
Rope write_solid(
    const std::vector<std::vector<Entry>>& modules, CompressMode mode,
    const std::function<void(std::uint64_t)>& advance = [](std::uint64_t) {});

}  // namespace fatbin

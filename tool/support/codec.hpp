#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "support/bytes.hpp"

namespace fatbin {

enum class Codec : std::uint8_t { none, lz4, zstd, unknown };

std::string_view name_of(Codec codec);

struct Compression {
  Codec codec = Codec::none;
  int level = 0;
};

inline constexpr int highest_zstd_level = 22;

/// One raw LZ4 HC block or one zstd frame.
Blob compress(Bytes input, Compression compression);
/// One zstd frame with a checksum, for what follows the prefix in `data`. It may refer to the
/// prefix. Each part, whose end counts from that of the prefix, gets entropy tables of its own.
Blob compress_in_parts(Bytes data, std::size_t prefix_size, std::span<const std::size_t> part_ends,
                       int level);
/// Fails unless the result has exactly `size` bytes.
Blob decompress(Bytes input, Codec codec, std::uint64_t size);

}  // namespace fatbin

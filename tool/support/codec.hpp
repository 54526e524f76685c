#pragma once

#include <cstdint>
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
/// One zstd frame that may refer to all of `prefix`.
Blob compress_with_prefix(Bytes input, Bytes prefix, int level);
/// Fails unless the result has exactly `size` bytes.
Blob decompress(Bytes input, Codec codec, std::uint64_t size, Bytes prefix = {});

}  // namespace fatbin

// What an image becomes before zstd sees it. runtime/pack_*.h undo each of these transforms.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "pack_format.h"
#include "support/bytes.hpp"

namespace fatbin::solid {

inline void put_number(std::string& part, std::uint64_t value) {
  for (; value >= FATBIN_NUMBER_GOES_ON; value >>= FATBIN_NUMBER_BITS) {
    value -= FATBIN_NUMBER_GOES_ON;
    part += static_cast<char>(FATBIN_NUMBER_GOES_ON + (value % (1U << FATBIN_NUMBER_BITS)));
  }
  part += static_cast<char>(value);
}

/// Small for a small change in either direction.
constexpr std::uint64_t change_code(std::uint64_t from, std::uint64_t to) {
  const std::uint64_t difference = to - from;
  return (difference << 1) ^ (0 - (difference >> 63));
}

inline void put_change(std::string& part, std::uint64_t from, std::uint64_t to) {
  put_number(part, change_code(from, to));
}

struct Stream {
  std::string bytes;
  /// Where the kind of data changes, so that zstd should start new tables.
  std::vector<std::size_t> part_ends = {};

  static Stream plain(Bytes payload) {
    return {std::string(1, FATBIN_PLAIN_STREAM).append(payload)};
  }

  static Stream of_parts(fatbin_stream_kind kind, const std::vector<std::string>& parts) {
    Stream stream{std::string(1, static_cast<char>(kind))};
    for (const std::string& part : parts) {
      put_number(stream.bytes, part.size());
    }
    for (const std::string& part : parts) {
      stream.part_ends.push_back(stream.bytes.append(part).size());
    }
    return stream;
  }
};

/// Spells each text out once, and gives its number from then on.
class TextPool {
 public:
  /// With `relative`, a number is told by its change from the last one.
  explicit TextPool(bool relative) : relative_(relative) {}

  void put(Bytes text, std::string& codes, std::string& spelled) {
    const auto [found, is_new] = numbers_.emplace(text, numbers_.size());
    put_number(codes,
               is_new ? 0 : 1 + (relative_ ? change_code(last_, found->second) : found->second));
    if (is_new) {
      spelled.append(text).push_back('\0');
    }
    last_ = found->second;
  }

 private:
  bool relative_;
  std::unordered_map<Bytes, std::uint64_t> numbers_;
  std::uint64_t last_ = 0;
};

}  // namespace fatbin::solid

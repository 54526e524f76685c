#pragma once

#include <map>

#include "support/bytes.hpp"

namespace fatbin {

/// Bytes that leave the file, right before the offset `end` of the original.
struct Cut {
  std::uint64_t end;
  std::uint64_t size;
};
std::uint64_t offset_after(const std::vector<Cut>& cuts, std::uint64_t offset);

/// A file with changes, which all use the offsets of the original. Nothing is copied.
class EditedFile {
 public:
  explicit EditedFile(Blob original) : original_(std::move(original)) {}

  /// Throws if the range lies outside the file or meets an earlier change, as only in a damaged
  /// file.
  void replace(std::uint64_t offset, std::uint64_t size, Rope content);
  template <typename T>
  void store(std::uint64_t offset, const T& value) {
    if (slice(original_.bytes(), offset, sizeof value) != to_bytes(value)) {
      replace(offset, sizeof value, Rope(to_bytes(value)));
    }
  }

  /// Gives a range with its changes, and forgets them, so that it can be put elsewhere.
  Rope take(std::uint64_t offset, std::uint64_t size);
  Rope finish() { return take(0, original_.size()); }

 private:
  struct Change {
    std::uint64_t size;
    Rope content;
  };

  Blob original_;
  std::map<std::uint64_t, Change> changes_;
};

}  // namespace fatbin

// Sums of what the headers of images say. Nothing is decoded for them.
#pragma once

#include <map>
#include <span>

#include "inspect/list.hpp"

namespace fatbin {

struct Total {
  std::uint64_t images = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;

  void add(const Total& other) {
    images += other.images;
    stored_size += other.stored_size;
    size += other.size;
  }
  void add(const Entry& entry) { add({1, entry.stored_size(), entry.size()}); }
};

using Slot = std::pair<Arch, Kind>;

std::map<Slot, Total> totals_by_slot(std::span<const ListedFile> files);
/// A row for each architecture and kind, and their sums.
std::string total_rows(std::span<const ListedFile> files);
/// Such as `libk.so: 3 containers` or `2 files: 9 containers`, as a line.
std::string heading_for(std::span<const ListedFile> files);

}  // namespace fatbin

#include "object/edited_file.hpp"

#include "support/error.hpp"

namespace fatbin {
namespace {

[[noreturn]] void throw_overlap(std::uint64_t offset) {
  throw Error("damaged: two of its parts overlap at offset {}", offset);
}

}  // namespace

std::uint64_t offset_after(const std::vector<Cut>& cuts, std::uint64_t offset) {
  std::uint64_t removed = 0;
  for (const Cut& cut : cuts) {
    removed += offset >= cut.end ? cut.size : 0;
  }
  return offset - removed;
}

void EditedFile::replace(std::uint64_t offset, std::uint64_t size, Rope content) {
  slice(original_.bytes(), offset, size);
  if (!changes_.emplace(offset, Change{size, std::move(content)}).second) {
    throw_overlap(offset);
  }
}

Rope EditedFile::take(std::uint64_t offset, std::uint64_t size) {
  const std::uint64_t end = offset + slice(original_.bytes(), offset, size).size();
  Rope result;
  auto change = changes_.lower_bound(offset);
  for (; change != changes_.end() && change->first < end; change = changes_.erase(change)) {
    if (change->first < offset || change->first + change->second.size > end) {
      throw_overlap(change->first);
    }
    result.append(original_.slice(offset, change->first - offset));
    result.append(change->second.content);
    offset = change->first + change->second.size;
  }
  result.append(original_.slice(offset, end - offset));
  return result;
}

}  // namespace fatbin

// A linked file has no room between its addresses. So containers that grow move to a new segment,
// beyond all others.
#pragma once

#include "object/elf_reader.hpp"

namespace fatbin {

class Annex {
 public:
  explicit Annex(const ElfFile& elf_file);

  /// Gives the section the next `size` bytes. Its offset counts as in the original file.
  elf::SectionHeader place(elf::SectionHeader header, std::uint64_t size);
  void add_segment(std::vector<elf::Segment>& segments) const;

 private:
  std::uint64_t page_size_;
  std::uint64_t address_ = 0;
  std::uint64_t offset_;
  std::uint64_t size_ = 0;
};

}  // namespace fatbin

#include "rewrite/annex.hpp"

#include <algorithm>

namespace fatbin {

Annex::Annex(const ElfFile& elf_file) : page_size_(page_size_of(elf_file)) {
  for (const elf::Segment& segment : elf_file.segments()) {
    if (segment.type == elf::segment_load) {
      address_ = std::max(address_, align_up(segment.address + segment.memory_size, page_size_));
    }
  }
  // The tables of sections and of their names may be written anew before it.
  const std::uint64_t tables =
      ((elf_file.section_headers().size() + 2) * sizeof(elf::SectionHeader)) +
      elf_file.content(elf_file.header().section_names_index).size();
  offset_ = align_up(elf_file.size() + tables, page_size_);
}

elf::SectionHeader Annex::place(elf::SectionHeader header, std::uint64_t size) {
  const std::uint64_t start = align_up(size_, std::clamp<std::uint64_t>(header.alignment, 1, 16));
  header.address = address_ + start;
  header.offset = offset_ + start;
  header.size = size;
  size_ = start + size;
  return header;
}

void Annex::add_segment(std::vector<elf::Segment>& segments) const {
  constexpr std::uint32_t may_read = 4;
  const auto last =
      std::ranges::find(segments.rbegin(), segments.rend(), elf::segment_load, &elf::Segment::type);
  segments.insert(last.base(), {elf::segment_load, may_read, offset_, address_, address_, size_,
                                size_, page_size_});
}

}  // namespace fatbin

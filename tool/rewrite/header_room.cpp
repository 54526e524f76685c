#include "rewrite/header_room.hpp"

#include <algorithm>
#include <array>

#include "rewrite/elf_sections.hpp"

namespace fatbin {
namespace {

/// The tables that nothing but one entry of `.dynamic` leads to: {type of section, tag of entry}.
constexpr auto dynamic_tables = std::to_array<std::pair<std::uint32_t, std::uint64_t>>({
    {5, 4},                    // .hash
    {elf::section_strtab, 5},  // .dynstr
    {elf::section_dynsym, 6},  // .dynsym
    {0x6ffffff6, 0x6ffffef5},  // .gnu.hash
    {0x6ffffffd, 0x6ffffffc},  // .gnu.version_d
    {0x6ffffffe, 0x6ffffffe},  // .gnu.version_r
    {0x6fffffff, 0x6ffffff0},  // .gnu.version
});

/// 0 for any other section.
std::uint64_t dynamic_tag_of(const elf::SectionHeader& section) {
  for (const auto& [type, tag] : dynamic_tables) {
    if (section.type == type && (section.flags & elf::flag_allocated) != 0) {
      return tag;
    }
  }
  return 0;
}

bool can_slide(const ElfFile& elf_file, const elf::SectionHeader& section) {
  return section.alignment <= 16 && (section.flags & elf::flag_allocated) != 0 &&
         (dynamic_tag_of(section) != 0 || section.type == elf::section_note ||
          elf_file.name_of(section) == ".interp");
}

std::vector<std::uint64_t> sections_after(const ElfFile& elf_file, std::uint64_t offset) {
  const auto& headers = elf_file.section_headers();
  std::vector<std::uint64_t> indices;
  for (std::uint64_t index = 0; index < headers.size(); ++index) {
    if (headers[index].type != elf::section_nobits && headers[index].type != elf::section_null &&
        headers[index].offset + headers[index].size > offset) {
      indices.push_back(index);
    }
  }
  std::ranges::sort(indices, {}, [&](std::uint64_t index) { return headers[index].offset; });
  return indices;
}

bool is_in_one_segment(const ElfFile& elf_file, std::uint64_t start, std::uint64_t end) {
  return std::ranges::any_of(elf_file.segments(), [&](const elf::Segment& segment) {
    return segment.type == elf::segment_load && segment.offset <= start &&
           end <= segment.offset + segment.file_size;
  });
}

}  // namespace

std::optional<HeaderRoom> HeaderRoom::plan(const ElfFile& elf_file, std::uint64_t more_segments) {
  const elf::FileHeader& header = elf_file.header();
  const auto& sections = elf_file.section_headers();
  const std::uint64_t start =
      header.segments_offset + (header.segment_count * sizeof(elf::Segment));
  const std::uint64_t needed = more_segments * sizeof(elf::Segment);
  // All that slides keeps its alignment. A needless gap would upset objcopy --only-keep-debug.
  const bool needs_16 = std::ranges::any_of(sections, [&](const elf::SectionHeader& section) {
    return section.alignment == 16 && can_slide(elf_file, section);
  });
  HeaderRoom room{
      .distance = align_up(needed, needs_16 ? 16 : 8), .start = start, .end = start + needed};
  std::optional<HeaderRoom> best;
  for (const std::uint64_t index : sections_after(elf_file, start)) {
    const elf::SectionHeader& section = sections[index];
    if (section.offset >= room.end) {
      best = room;
      break;
    }
    const bool is_table = dynamic_tag_of(section) != 0;
    if (section.offset < start || !can_slide(elf_file, section)) {
      break;
    }
    // The place of the one that leaves is lost, so the smallest is best. patchelf needs .dynstr
    // here.
    if (is_table && section.type != elf::section_strtab && section.size >= room.distance &&
        (!best || section.size < sections[best->leaving.value_or(0)].size)) {
      best = room;
      best->leaving = index;
      best->end = section.offset + section.size;
    }
    room.sliding.push_back(index);
    room.end = section.offset + section.size + room.distance;
  }
  const bool fits = best && header.segment_count + more_segments < 0xffff &&
                    is_in_one_segment(elf_file, header.segments_offset, best->end);
  return fits ? best : std::nullopt;
}

void HeaderRoom::slide(std::vector<elf::SectionHeader>& sections,
                       std::vector<elf::Segment>& segments) const {
  for (const std::uint64_t index : sliding) {
    sections[index].offset += distance;
    sections[index].address += distance;
  }
  for (elf::Segment& segment : segments) {
    if (segment.type != elf::segment_load && segment.file_size != 0 && segment.offset >= start &&
        segment.offset < end) {
      segment.offset += distance;
      segment.address += distance;
      segment.physical_address += distance;
    }
  }
}

void correct_dynamic_entries(const ElfFile& elf_file, const std::vector<elf::SectionHeader>& moved,
                             EditedFile& edited) {
  const auto& sections = elf_file.section_headers();
  std::map<std::array<std::uint64_t, 2>, std::uint64_t> new_addresses;
  for (std::uint64_t index = 0; index < sections.size(); ++index) {
    if (const std::uint64_t tag = dynamic_tag_of(sections[index]); tag != 0) {
      new_addresses[{tag, sections[index].address}] = moved[index].address;
    }
  }
  for (const std::uint64_t index : sections_of_type(elf_file, elf::section_dynamic)) {
    const Bytes entries = elf_file.content(index);
    for (std::uint64_t at = 0; at + 16 <= entries.size(); at += 16) {
      const auto found = new_addresses.find(load<std::array<std::uint64_t, 2>>(entries, at));
      if (found != new_addresses.end()) {
        edited.store(sections[index].offset + at + 8, found->second);
      }
    }
  }
}

}  // namespace fatbin

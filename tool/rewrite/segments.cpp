#include "rewrite/segments.hpp"

#include <algorithm>

#include "rewrite/slots.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

const elf::Segment* only_segment_of(const Segments& segments, const elf::SectionHeader& section) {
  std::vector<const elf::Segment*> found;
  for (const elf::Segment& segment : segments) {
    if (segment.offset < section.offset + section.size &&
        section.offset < segment.offset + segment.file_size) {
      found.push_back(&segment);
    }
  }
  const bool is_loaded = loaded_from(segments, section.address, section.size) == section.offset;
  return found.size() == 1 && is_loaded ? found.front() : nullptr;
}

std::size_t segment_to_split(const Segments& segments, const elf::SectionHeader& section) {
  const elf::Segment* segment = only_segment_of(segments, section);
  if (segment == nullptr) {
    throw Error("damaged: its sections overlap");
  }
  return static_cast<std::size_t>(segment - segments.data());
}

/// The address at which the segment goes on after a section, if it does.
std::optional<std::uint64_t> rest_after(const ElfFile& elf_file, const elf::SectionHeader& section,
                                        const elf::Segment& segment) {
  const std::uint64_t end = section.address + section.size;
  std::uint64_t next = segment.address + segment.memory_size;
  if (next <= end) {
    return std::nullopt;
  }
  // strip expects a segment to start with a section.
  for (const elf::SectionHeader& other : elf_file.section_headers()) {
    if ((other.flags & elf::flag_allocated) != 0 && other.type != elf::section_nobits &&
        other.address >= end) {
      next = std::min(next, other.address);
    }
  }
  return next < segment.address + segment.file_size ? next : end;
}

/// Older linkers put constants into the segment of the code. A part without code needs no right
/// to run.
void drop_idle_rights(const ElfFile& elf_file, elf::Segment& segment) {
  constexpr std::uint32_t may_run = 1;
  if (std::ranges::none_of(elf_file.section_headers(), [&](const elf::SectionHeader& section) {
        return (section.flags & elf::flag_executable) != 0 &&
               section.address - segment.address < segment.memory_size;
      })) {
    segment.flags &= ~may_run;
  }
}

}  // namespace

bool has_appendix(Bytes file, const ElfFile& elf_file) {
  std::uint64_t end = elf_file.header().sections_offset +
                      (elf_file.section_headers().size() * sizeof(elf::SectionHeader));
  for (const elf::SectionHeader& section : elf_file.section_headers()) {
    end = std::max(end, section.type == elf::section_nobits ? 0 : section.offset + section.size);
  }
  for (const elf::Segment& segment : elf_file.segments()) {
    end = std::max(end, segment.file_size == 0 ? 0 : segment.offset + segment.file_size);
  }
  return file.find_first_not_of('\0', end) != Bytes::npos;
}

std::uint64_t removable_bytes(const ElfFile& elf_file, const Segments& segments,
                              std::uint64_t freed) {
  std::uint64_t largest = 1;
  std::uint64_t page = page_size_of(elf_file);
  for (const elf::Segment& segment : segments) {
    largest = std::max(largest, segment.type == elf::segment_load ? segment.alignment : 0);
    page = std::max(page, segment.type == elf::segment_tls ? segment.alignment : 0);
  }
  // An alignment for huge pages is given up only where it would cost much.
  const std::uint64_t unit = freed / 32 >= largest ? std::max(largest, page) : page;
  return freed / unit * unit;
}

bool can_split_at(const Segments& segments, const elf::SectionHeader& section) {
  return only_segment_of(segments, section) != nullptr;
}

bool split_adds_segment(const ElfFile& elf_file, const Segments& segments,
                        const elf::SectionHeader& section) {
  return rest_after(elf_file, section, segments[segment_to_split(segments, section)]).has_value();
}

void split_segment(const ElfFile& elf_file, Segments& segments, const elf::SectionHeader& section,
                   std::uint64_t end, Segments between) {
  elf::Segment& segment = segments[segment_to_split(segments, section)];
  elf::Segment rest = segment;
  const std::optional<std::uint64_t> next = rest_after(elf_file, section, segment);
  segment.file_size = segment.memory_size = end - segment.address;
  drop_idle_rights(elf_file, segment);
  if (next) {
    const std::uint64_t skipped = *next - rest.address;
    rest.offset += skipped;
    rest.address += skipped;
    rest.physical_address += skipped;
    rest.file_size -= skipped;
    rest.memory_size -= skipped;
    drop_idle_rights(elf_file, rest);
    between.push_back(rest);
  }
  if (segment.file_size != 0) {
    between.insert(between.begin(), segment);
  }
  const auto place = segments.erase(segments.begin() + (&segment - segments.data()));
  segments.insert(place, between.begin(), between.end());
}

void store_segments(const ElfFile& elf_file, Segments segments,
                    const std::optional<HeaderRoom>& room, const std::vector<Cut>& cuts,
                    EditedFile& edited) {
  const elf::FileHeader& header = elf_file.header();
  const std::uint64_t size = segments.size() * sizeof(elf::Segment);
  Rope table;
  for (elf::Segment& segment : segments) {
    segment.offset = offset_after(cuts, segment.offset);
    while (segment.type == elf::segment_load && segment.alignment > 1 &&
           (segment.address - segment.offset) % segment.alignment != 0) {
      segment.alignment /= 2;
    }
    if (segment.type == elf::segment_table) {
      segment.file_size = segment.memory_size = size;
    }
    table.append(to_bytes(segment));
  }
  if (room) {
    const std::vector<elf::SectionHeader>& old = elf_file.section_headers();
    const std::uint64_t end =
        room->sliding.empty() ? room->start
                              : old[room->sliding.back()].offset + old[room->sliding.back()].size;
    const Rope sliding = edited.take(room->start, end - room->start);
    if (sliding.size() != 0) {
      table = padded_to(table, room->start + room->distance - header.segments_offset);
      table.append(sliding);
    }
    table = padded_to(table, room->end - header.segments_offset);
  }
  edited.replace(header.segments_offset, table.size(), table);
}

}  // namespace fatbin

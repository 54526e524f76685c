// A hole in a segment makes two of it, so the table of segments must grow. strip and old kernels
// need that table to stay where it is. The notes and dynamic tables behind it therefore slide on,
// and one of the tables leaves for the space that the containers have freed.
#pragma once

#include <optional>
#include <vector>

#include "object/edited_file.hpp"
#include "object/elf_reader.hpp"

namespace fatbin {

struct HeaderRoom {
  /// How far the sections slide.
  std::uint64_t distance = 0;
  std::vector<std::uint64_t> sliding = {};
  /// The section that leaves. There is none if a gap in the file has the room already.
  std::optional<std::uint64_t> leaving = {};
  /// The offsets between the old table's end and the end of all that changes.
  std::uint64_t start = 0;
  std::uint64_t end = 0;

  /// Nothing if what follows the table cannot be moved.
  static std::optional<HeaderRoom> plan(const ElfFile& elf_file, std::uint64_t more_segments);

  /// Corrects the headers of the sliding sections, and the segments that hold them.
  void slide(std::vector<elf::SectionHeader>& sections, std::vector<elf::Segment>& segments) const;
};

/// Corrects the entries of `.dynamic` for the sections that have another address in `moved`.
void correct_dynamic_entries(const ElfFile& elf_file, const std::vector<elf::SectionHeader>& moved,
                             EditedFile& edited);

}  // namespace fatbin

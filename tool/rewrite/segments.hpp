// The segments of a linked ELF file from which pages are cut.
#pragma once

#include "rewrite/header_room.hpp"

namespace fatbin {

using Segments = std::vector<elf::Segment>;

/// Whether bytes follow all that the headers describe. A program may find those by their offset.
bool has_appendix(Bytes file, const ElfFile& elf_file);

/// How many of `freed` bytes can leave the file, as whole pages.
std::uint64_t removable_bytes(const ElfFile& elf_file, const Segments& segments,
                              std::uint64_t freed);

/// Whether the section lies in one segment alone, and that is a loaded one.
bool can_split_at(const Segments& segments, const elf::SectionHeader& section);
/// Whether a hole in the section makes two segments of one.
bool split_adds_segment(const ElfFile& elf_file, const Segments& segments,
                        const elf::SectionHeader& section);
/// Ends the segment at `end`, within what was `section`. The segments `between` follow, and a new
/// one has the rest.
void split_segment(const ElfFile& elf_file, Segments& segments, const elf::SectionHeader& section,
                   std::uint64_t end, Segments between);

/// Stores the table with its offsets after the cuts, and the sections that slide to make `room`.
void store_segments(const ElfFile& elf_file, Segments segments,
                    const std::optional<HeaderRoom>& room, const std::vector<Cut>& cuts,
                    EditedFile& edited);

}  // namespace fatbin

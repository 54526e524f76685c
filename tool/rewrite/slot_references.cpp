#include "rewrite/slot_references.hpp"

#include <algorithm>
#include <set>

namespace fatbin {
namespace {

/// A program may have a symbol at its build id, which starts 16 bytes into that note.
std::set<std::uint64_t> places_in_notes(const ElfFile& elf_file) {
  std::set<std::uint64_t> places;
  for (const elf::Segment& segment : elf_file.segments()) {
    for (const elf::SectionHeader& section : elf_file.section_headers()) {
      if (segment.type == elf::segment_note &&
          section.offset - segment.offset < segment.file_size) {
        places.insert({section.address, section.address + 16});
      }
    }
  }
  return places;
}

}  // namespace

References note_references(Bytes file, const ElfFile& elf_file, SlotSections& slots) {
  const std::set<std::uint64_t> notes = places_in_notes(elf_file);
  std::uint64_t first = ~std::uint64_t{0};
  std::uint64_t last = 0;
  for (const auto& [index, section] : slots) {
    const elf::SectionHeader& header = elf_file.section_headers()[index];
    first = std::min(first, header.address);
    last = std::max(last, header.address + header.size);
  }
  References references;
  references.pointers = find_pointers(file, elf_file, [&](std::uint64_t address) {
    return (address >= first && address <= last) || notes.contains(address);
  });
  // Whether a pointer to a section's end matters depends on the others, so it comes last.
  std::ranges::sort(references.pointers, {}, &Pointer::target);
  for (const Pointer& pointer : references.pointers) {
    references.lead_to_notes |= notes.contains(pointer.target);
    locate_in_slots(elf_file, slots, pointer.target,
                    [&](SlotSection& section, std::uint64_t offset) {
                      section.add_pointer(offset, pointer.wrapper_version);
                      if (pointer.fields.empty() && offset < section.old_content().size()) {
                        section.pin(offset);
                      }
                    });
  }
  const auto is_start = [&](std::uint64_t address) {
    bool found = notes.contains(address);
    locate_in_slots(elf_file, slots, address,
                    [&](const SlotSection& section, std::uint64_t offset) {
                      found |= section.is_start(offset);
                    });
    return found;
  };
  for (const Mention& mention : find_mentions(elf_file, last, is_start)) {
    references.lead_to_notes |=
        mention.form == Mention::Form::relative && notes.contains(mention.target);
    locate_in_slots(elf_file, slots, mention.target,
                    [&](SlotSection& section, std::uint64_t offset) {
                      if (section.is_start(offset)) {
                        section.pin(offset);
                        if (mention.form == Mention::Form::word) {
                          section.add_pointer(offset, 0);
                        }
                      }
                    });
  }
  return references;
}

}  // namespace fatbin

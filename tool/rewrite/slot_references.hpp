// Finds what refers to the containers of a linked ELF file, and so which of them may move.
#pragma once

#include "rewrite/references.hpp"
#include "rewrite/slots.hpp"

namespace fatbin {

struct References {
  /// In the order of their targets.
  std::vector<Pointer> pointers;
  /// The file's notes must then stay where they are.
  bool lead_to_notes = false;
};

/// Also tells `slots` of each pointer, and pins the containers whose address cannot be corrected.
References note_references(Bytes file, const ElfFile& elf_file, SlotSections& slots);

/// Calls `use(section, offset)` for each section with containers that `address` is in or ends.
template <typename Use>
void locate_in_slots(const ElfFile& elf_file, SlotSections& slots, std::uint64_t address,
                     const Use& use) {
  for (auto& [index, section] : slots) {
    const elf::SectionHeader& header = elf_file.section_headers()[index];
    if (address - header.address <= header.size) {
      use(section, address - header.address);
    }
  }
}

}  // namespace fatbin

// What ELF objects and linked files share: sections with containers, and the symbols in them.
#pragma once

#include <functional>

#include "object/edited_file.hpp"
#include "object/elf_reader.hpp"
#include "rewrite/slots.hpp"

namespace fatbin {

SlotSections find_slots(const Blob& file, const ElfFile& elf_file,
                        const std::vector<Container>& containers);

class SymbolTable {
 public:
  SymbolTable(const ElfFile& elf_file, std::uint64_t table_index);

  struct Symbol {
    elf::Symbol record;
    /// The whole index, which `record` has no room for from 65,280 on. 0 if it is in no section.
    std::uint64_t section;
  };

  [[nodiscard]] std::uint64_t size() const { return records_.size() / sizeof(elf::Symbol); }
  [[nodiscard]] Symbol at(std::uint64_t index) const;

 private:
  Bytes records_;
  Bytes large_indices_;
};

/// The indices of the sections of that type.
std::vector<std::uint64_t> sections_of_type(const ElfFile& elf_file, std::uint32_t type);

/// Lets `correct` change each symbol of the static and the dynamic table.
void correct_symbols(const ElfFile& elf_file, EditedFile& edited,
                     const std::function<void(SymbolTable::Symbol&)>& correct);
/// Follows the container that a symbol is in. `start` is the symbols' value at the section's start.
void move_symbol(elf::Symbol& symbol, const SlotSection& section, std::uint64_t start);

/// Stores the headers of the file and its sections, with their offsets after the cuts.
void store_headers(elf::FileHeader header, std::vector<elf::SectionHeader> sections,
                   const std::vector<Cut>& cuts, EditedFile& edited);
/// The same with `more` sections, which have their names beside them. The tables of sections and of
/// their names grow, so this gives them to be appended to the file.
Rope store_with_more_sections(const ElfFile& elf_file, elf::FileHeader header,
                              std::vector<elf::SectionHeader> sections,
                              const std::vector<std::pair<std::string, elf::SectionHeader>>& more,
                              const std::vector<Cut>& cuts, EditedFile& edited);

}  // namespace fatbin

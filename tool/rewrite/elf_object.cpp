#include "rewrite/elf_sections.hpp"
#include "rewrite/formats.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

/// A relocation that writes the address of something in a section with containers.
struct ObjectPointer {
  std::uint64_t record_offset;
  elf::Relocation record;
  SlotSection* section;
  std::uint64_t symbol_value;

  [[nodiscard]] std::uint64_t target() const {
    return symbol_value + static_cast<std::uint64_t>(record.addend);
  }
};

std::vector<ObjectPointer> note_relocations(const ElfFile& elf_file, std::uint64_t symbols_index,
                                            SlotSections& sections) {
  const std::uint32_t absolute = elf_file.header().machine == elf::machine_x86_64 ? 1 : 257;
  const auto& headers = elf_file.section_headers();
  const SymbolTable symbols(elf_file, symbols_index);
  std::vector<ObjectPointer> pointers;
  for (const std::uint64_t index : sections_of_type(elf_file, elf::section_rela)) {
    const Bytes table = elf_file.content(index);
    const std::uint64_t user = headers[index].info;
    if (sections.contains(user) || user >= headers.size()) {
      throw Error("damaged: it has relocations for its device code, or for no section");
    }
    for (std::uint64_t at = 0; at < table.size(); at += sizeof(elf::Relocation)) {
      const auto record = load<elf::Relocation>(table, at);
      const SymbolTable::Symbol symbol = symbols.at(record.symbol);
      const auto found = sections.find(symbol.section);
      if (found == sections.end()) {
        continue;
      }
      if (record.type != absolute) {
        // Code refers to it, with an addend that depends on the instruction.
        found->second.pin_all();
        continue;
      }
      const ObjectPointer& pointer = pointers.emplace_back(
          ObjectPointer{headers[index].offset + at, record, &found->second, symbol.record.value});
      // Debug information reads nothing.
      if ((headers[user].flags & elf::flag_allocated) != 0) {
        found->second.add_pointer(pointer.target(),
                                  wrapper::version_at(elf_file.content(user), record.offset));
      }
    }
  }
  return pointers;
}

/// Other objects can refer to a global symbol. The hidden label of our include file has no users.
void note_global_symbols(const ElfFile& elf_file, std::uint64_t symbols_index,
                         SlotSections& sections) {
  constexpr int global = 1;
  constexpr int hidden = 2;
  const SymbolTable symbols(elf_file, symbols_index);
  for (std::uint64_t index = 0; index < symbols.size(); ++index) {
    const auto [record, section] = symbols.at(index);
    const int binding = record.info >> 4;
    if (sections.contains(section) &&
        (binding == global || (binding > global && (record.other & 3) != hidden))) {
      sections.at(section).add_pointer(record.value, 0);
    }
  }
}

}  // namespace

Rewritten shrink_elf_object(const Blob& file, const std::vector<Container>& containers,
                            const Plan& plan) {
  const ElfFile elf_file(file.bytes());
  SlotSections sections = find_slots(file, elf_file, containers);
  std::vector<ObjectPointer> pointers;
  if (is_usual_elf(elf_file) && elf_file.header().segment_count == 0) {
    for (const std::uint64_t index : sections_of_type(elf_file, elf::section_symtab)) {
      pointers = note_relocations(elf_file, index, sections);
      note_global_symbols(elf_file, index, sections);
    }
  }
  for (auto& [index, section] : sections) {
    section.allow_growth(/*follow=*/true);
  }
  const std::uint64_t untouched = fill_slots(sections, plan);
  if (!is_usual_elf(elf_file)) {
    return {Rope(file), untouched};
  }

  EditedFile edited(file);
  std::vector<elf::SectionHeader> headers = elf_file.section_headers();
  std::vector<Cut> cuts;
  for (auto& [index, section] : sections) {
    elf::SectionHeader& header = headers[index];
    const Rope content = section.arrange();
    // The tables that follow need their alignment in the file. Growth is a cut that wraps around.
    const std::uint64_t cut = (header.size - content.size()) & ~std::uint64_t{7};
    edited.replace(header.offset, header.size, padded_to(content, header.size - cut));
    cuts.push_back({header.offset + header.size, cut});
    header.size = content.size();
  }
  for (ObjectPointer& pointer : pointers) {
    pointer.record.addend =
        static_cast<std::int64_t>(pointer.section->new_offset(pointer.target()) -
                                  pointer.section->new_offset(pointer.symbol_value));
    edited.store(pointer.record_offset, pointer.record);
  }
  correct_symbols(elf_file, edited, [&](SymbolTable::Symbol& symbol) {
    if (const auto found = sections.find(symbol.section); found != sections.end()) {
      move_symbol(symbol.record, found->second, 0);
    }
  });
  store_headers(elf_file.header(), headers, cuts, edited);
  return {edited.finish(), untouched};
}

}  // namespace fatbin

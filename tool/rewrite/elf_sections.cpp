#include "rewrite/elf_sections.hpp"

#include <set>

#include "support/error.hpp"

namespace fatbin {

SlotSections find_slots(const Blob& file, const ElfFile& elf_file,
                        const std::vector<Container>& containers) {
  std::set<std::string_view> names;
  for (const Container& container : containers) {
    names.insert(container.among_other_data ? "" : std::string_view(container.section));
  }
  names.erase("");
  SlotSections sections;
  const auto& headers = elf_file.section_headers();
  for (std::uint64_t index = 0; index < headers.size(); ++index) {
    if (headers[index].type == elf::section_progbits && headers[index].size != 0 &&
        names.contains(elf_file.name_of(headers[index]))) {
      add_section(sections, index, file.share(elf_file.content(index)), containers);
    }
  }
  return sections;
}

SymbolTable::SymbolTable(const ElfFile& elf_file, std::uint64_t table_index)
    : records_(elf_file.content(table_index)) {
  for (const std::uint64_t index : sections_of_type(elf_file, elf::section_symtab_indices)) {
    if (elf_file.section_headers()[index].link == table_index) {
      large_indices_ = elf_file.content(index);
    }
  }
}

SymbolTable::Symbol SymbolTable::at(std::uint64_t index) const {
  constexpr std::uint16_t first_reserved = 0xff00;
  constexpr std::uint16_t see_other_table = 0xffff;
  const auto record = load<elf::Symbol>(records_, index * sizeof(elf::Symbol));
  if (record.section == see_other_table) {
    return {record, load<std::uint32_t>(large_indices_, index * 4)};
  }
  return {record, record.section < first_reserved ? record.section : 0U};
}

std::vector<std::uint64_t> sections_of_type(const ElfFile& elf_file, std::uint32_t type) {
  std::vector<std::uint64_t> indices;
  std::uint64_t size = 0;
  for (std::uint64_t index = 0; index < elf_file.section_headers().size(); ++index) {
    if (elf_file.section_headers()[index].type == type) {
      indices.push_back(index);
      size += elf_file.content(index).size();
    }
  }
  // Many tables over the same bytes would take quadratic time.
  if (size > elf_file.size() || (type != elf::section_rela && indices.size() > 8)) {
    throw Error("damaged: its sections overlap, or it has too many tables of one kind");
  }
  return indices;
}

void correct_symbols(const ElfFile& elf_file, EditedFile& edited,
                     const std::function<void(SymbolTable::Symbol&)>& correct) {
  for (const std::uint32_t type : {elf::section_symtab, elf::section_dynsym}) {
    for (const std::uint64_t table_index : sections_of_type(elf_file, type)) {
      const SymbolTable table(elf_file, table_index);
      const std::uint64_t start = elf_file.section_headers()[table_index].offset;
      for (std::uint64_t index = 0; index < table.size(); ++index) {
        SymbolTable::Symbol symbol = table.at(index);
        correct(symbol);
        edited.store(start + (index * sizeof(elf::Symbol)), symbol.record);
      }
    }
  }
}

void move_symbol(elf::Symbol& symbol, const SlotSection& section, std::uint64_t start) {
  const std::uint64_t offset = symbol.value - start;
  if (offset <= section.old_content().size()) {
    symbol.value = start + section.new_offset(offset);
    symbol.size = section.new_offset(offset + symbol.size) - section.new_offset(offset);
  }
}

void store_headers(elf::FileHeader header, std::vector<elf::SectionHeader> sections,
                   const std::vector<Cut>& cuts, EditedFile& edited) {
  for (std::uint64_t index = 0; index < sections.size(); ++index) {
    sections[index].offset = offset_after(cuts, sections[index].offset);
    edited.store(header.sections_offset + (index * sizeof(elf::SectionHeader)), sections[index]);
  }
  header.sections_offset = offset_after(cuts, header.sections_offset);
  header.segments_offset = offset_after(cuts, header.segments_offset);
  edited.store(0, header);
}

Rope store_with_more_sections(const ElfFile& elf_file, elf::FileHeader header,
                              std::vector<elf::SectionHeader> sections,
                              const std::vector<std::pair<std::string, elf::SectionHeader>>& more,
                              const std::vector<Cut>& cuts, EditedFile& edited) {
  constexpr std::size_t first_reserved = 0xff00;
  if (sections.size() + more.size() >= first_reserved) {
    throw Error("it has too many sections to get any more");
  }
  const std::uint64_t old_size = sections.size() * sizeof(elf::SectionHeader);
  std::string names(elf_file.content(header.section_names_index));
  for (const auto& [name, section] : more) {
    sections.push_back(section);
    sections.back().name = static_cast<std::uint32_t>(names.size());
    names += name + '\0';
  }
  for (elf::SectionHeader& section : sections) {
    section.offset = offset_after(cuts, section.offset);
  }
  const bool was_last = header.sections_offset + old_size == elf_file.size();
  const std::uint64_t place = was_last ? header.sections_offset : elf_file.size();
  const std::uint64_t start = offset_after(cuts, place);
  sections[header.section_names_index].offset = start;
  sections[header.section_names_index].size = names.size();
  names.resize(align_up(start + names.size(), 8) - start);
  header.sections_offset = start + names.size();
  header.section_count = static_cast<std::uint16_t>(sections.size());
  header.segments_offset = offset_after(cuts, header.segments_offset);
  for (const elf::SectionHeader& section : sections) {
    names += to_bytes(section);
  }
  edited.replace(place, elf_file.size() - place, {});
  edited.store(0, header);
  return Rope(names);
}

}  // namespace fatbin

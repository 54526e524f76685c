#include "object/elf_format.hpp"
#include "object/object.hpp"

namespace fatbin {
namespace {

using Use = Object::Use;
using Linkage = Object::Linkage;

constexpr std::uint64_t writable = 0x1;
constexpr std::uint64_t allocated = 0x2;
constexpr std::uint64_t executable = 0x4;
constexpr std::uint64_t info_is_a_section = 0x40;
constexpr std::uint64_t x86_64_large = 0x10000000;

class ElfWriter {
 public:
  ElfWriter(const Object& object, Machine machine)
      : object_(object), x86_(machine == Machine::x86_64) {}

  Rope write() {
    for (const Object::Section& section : object_.sections) {
      add_content(section);
    }
    const auto symbol_table = static_cast<std::uint32_t>(headers_.size());
    add_symbols(symbol_table + 1);
    const auto string_table = static_cast<std::uint16_t>(headers_.size());
    const std::uint32_t string_table_name = intern(".strtab");
    headers_.emplace_back();
    for (std::uint32_t index = 0; index < object_.sections.size(); ++index) {
      add_relocations(index, symbol_table);
    }
    add_notes();
    headers_[string_table] =
        place({.name = string_table_name, .type = elf::section_strtab}, Rope(strings_));

    body_.pad(section_alignment);
    Rope file(to_bytes(elf::FileHeader{.machine = x86_ ? elf::machine_x86_64 : elf::machine_aarch64,
                                       .sections_offset = sizeof(elf::FileHeader) + body_.size(),
                                       .section_count = static_cast<std::uint16_t>(headers_.size()),
                                       .section_names_index = string_table}));
    file.append(body_);
    for (const elf::SectionHeader& header : headers_) {
      file.append(to_bytes(header));
    }
    return file;
  }

 private:
  std::uint32_t intern(std::string_view name) {
    const auto offset = static_cast<std::uint32_t>(strings_.size());
    strings_.append(name).push_back('\0');
    return offset;
  }

  elf::SectionHeader place(elf::SectionHeader header, const Rope& content) {
    body_.pad(section_alignment);
    header.offset = sizeof(elf::FileHeader) + body_.size();
    header.size = content.size();
    header.alignment = section_alignment;
    body_.append(content);
    return header;
  }

  void add(std::string_view name, elf::SectionHeader header, const Rope& content) {
    header.name = intern(name);
    headers_.push_back(place(header, content));
  }

  void add_content(const Object::Section& section) {
    elf::SectionHeader header{.type = elf::section_progbits, .flags = allocated};
    std::string name = ".rodata";
    switch (section.use) {
      case Use::constants:
        break;
      case Use::large_constants:
        add(std::string(large_section_prefix) + section.name,
            {.type = header.type, .flags = allocated | (x86_ ? x86_64_large : 0)}, section.content);
        return;
      case Use::pointers:
        name = ".data.rel.ro";
        header.flags |= writable;
        break;
      case Use::code:
        name = ".text";
        header.flags |= executable;
        break;
      case Use::constructors:
        name = ".init_array";
        header = {.type = elf::section_init_array, .flags = allocated | writable, .entry_size = 8};
        break;
    }
    add(section.name.empty() ? name : section.name, header, section.content);
  }

  [[nodiscard]] elf::Symbol describe(const Object::Symbol& symbol) const {
    constexpr std::uint8_t global = 0x10;
    constexpr std::uint8_t weak = 0x20;
    constexpr std::uint8_t hidden = 2;
    if (symbol.linkage == Linkage::weak_reference) {
      return {.info = weak};
    }
    elf::Symbol record{.section = static_cast<std::uint16_t>(symbol.section + 1),
                       .value = symbol.offset,
                       .size = symbol.size};
    record.info = object_.sections[symbol.section].use == Use::code ? 2 : 1;
    if (symbol.linkage != Linkage::local) {
      record.info |= global;
      record.other = hidden;
    }
    return record;
  }

  void add_symbols(std::uint32_t string_table) {
    std::string table = to_bytes(elf::Symbol{});
    std::uint32_t count = 1;
    std::uint32_t first_global = 0;
    symbol_numbers_.resize(object_.symbols.size());
    for (const bool local : {true, false}) {
      first_global = count;
      for (std::size_t index = 0; index < object_.symbols.size(); ++index) {
        const Object::Symbol& symbol = object_.symbols[index];
        if ((symbol.linkage == Linkage::local) == local) {
          elf::Symbol record = describe(symbol);
          record.name = intern(symbol.name);
          table += to_bytes(record);
          symbol_numbers_[index] = count++;
        }
      }
    }
    add(".symtab",
        {.type = elf::section_symtab,
         .link = string_table,
         .info = first_global,
         .entry_size = sizeof(elf::Symbol)},
        Rope(table));
  }

  [[nodiscard]] elf::Relocation describe(const Object::Relocation& relocation) const {
    elf::Relocation record{.offset = relocation.offset,
                           .symbol = symbol_numbers_[relocation.symbol]};
    switch (relocation.fixup) {
      case Object::Fixup::pointer:
        record.type = x86_ ? 1 : 257;  // R_X86_64_64, R_AARCH64_ABS64
        break;
      case Object::Fixup::x86_relative:
        record.type = 2;  // R_X86_64_PC32
        record.addend = -4;
        break;
      case Object::Fixup::aarch64_page:
        record.type = 275;  // R_AARCH64_ADR_PREL_PG_HI21
        break;
      case Object::Fixup::aarch64_offset:
        record.type = 277;  // R_AARCH64_ADD_ABS_LO12_NC
        break;
    }
    return record;
  }

  void add_relocations(std::uint32_t section, std::uint32_t symbol_table) {
    std::string table;
    for (const Object::Relocation& relocation : object_.sections[section].relocations) {
      table += to_bytes(describe(relocation));
    }
    if (!table.empty()) {
      add(".rela" + std::string(c_string(strings_, headers_[section + 1].name)),
          {.type = elf::section_rela,
           .flags = info_is_a_section,
           .link = symbol_table,
           .info = section + 1,
           .entry_size = sizeof(elf::Relocation)},
          Rope(table));
    }
  }

  /// One object without these notes would give the whole program an executable stack, and switch
  /// off its branch and return protection (IBT and SHSTK, or BTI and PAC).
  void add_notes() {
    add(".note.GNU-stack", {.type = elf::section_progbits}, {});
    constexpr std::uint32_t gnu = 0x554e47;
    const std::uint32_t features = x86_ ? 0xc0000002 : 0xc0000000;
    const std::array<std::uint32_t, 8> note = {4, 16, 5, gnu, features, 4, 3, 0};
    add(".note.gnu.property", {.type = elf::section_note, .flags = allocated},
        Rope(to_bytes(note)));
  }

  const Object& object_;
  bool x86_;
  Rope body_;
  std::string strings_ = std::string(1, '\0');
  std::vector<elf::SectionHeader> headers_ = std::vector<elf::SectionHeader>(1);
  std::vector<std::uint32_t> symbol_numbers_;
};

}  // namespace

Rope write_elf(const Object& object, Machine machine) { return ElfWriter(object, machine).write(); }

}  // namespace fatbin

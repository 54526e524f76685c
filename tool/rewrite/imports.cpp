#include "rewrite/imports.hpp"

#include "rewrite/elf_sections.hpp"
#include "support/text.hpp"

namespace fatbin {
namespace {

std::uint64_t after_x86_distance(Bytes code, std::uint64_t address, std::uint64_t field) {
  return address + field + 4 +
         static_cast<std::uint64_t>(std::int64_t{load<std::int32_t>(code, field)});
}

/// The slot that a stub of the procedure linkage table jumps through; 0 for other code.
std::uint64_t slot_of_stub(Bytes code, std::uint64_t address, bool is_x86) {
  const Bytes whole = code;
  if (code.size() < 16) {
    return 0;
  }
  if (is_x86) {
    consume(code, "\xf3\x0f\x1e\xfa");                         // endbr64
    code.remove_prefix(code.starts_with("\x41\xbb") ? 6 : 0);  // mold's mov r11d, index
    consume(code, "\xf2");                                     // bnd
    return code.starts_with("\xff\x25") && code.size() >= 6
               ? after_x86_distance(whole, address, offset_in(whole, code) + 2)
               : 0;
  }
  consume(code, "\x5f\x24\x03\xd5");  // bti c
  const auto [adrp, ldr] = load<std::array<std::uint32_t, 2>>(code);
  if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211) {
    return 0;
  }
  const std::uint64_t field = ((adrp >> 3) & 0x1ffffc) | ((adrp >> 29) & 3);
  return ((address + offset_in(whole, code)) & ~std::uint64_t{0xfff}) +
         (((field ^ 0x100000) - 0x100000) << 12) + (std::uint64_t{(ldr >> 10) & 0xfff} * 8);
}

}  // namespace

Imports read_imports(const ElfFile& elf_file) {
  const std::uint32_t for_data = elf_file.header().machine == elf::machine_x86_64 ? 6 : 1025;
  const std::uint32_t for_calls = for_data + 1;
  const auto& headers = elf_file.section_headers();
  Imports imports;
  for (const std::uint64_t symbols_index : sections_of_type(elf_file, elf::section_dynsym)) {
    const SymbolTable symbols(elf_file, symbols_index);
    const Bytes names = elf_file.content(headers[symbols_index].link);
    for (const std::uint64_t index : sections_of_type(elf_file, elf::section_rela)) {
      const Bytes table = headers[index].link == symbols_index ? elf_file.content(index) : "";
      for (std::uint64_t at = 0; at < table.size(); at += sizeof(elf::Relocation)) {
        const auto record = load<elf::Relocation>(table, at);
        if (record.type != for_data && record.type != for_calls) {
          continue;
        }
        if (const auto [symbol, section] = symbols.at(record.symbol); section == 0) {
          imports[record.offset] = {section_name(names, symbol.name), symbol,
                                    record.type == for_calls, headers[index].offset + at};
        }
      }
    }
  }
  return imports;
}

Bytes code_at(const ElfFile& elf_file, std::uint64_t address) {
  const auto& headers = elf_file.section_headers();
  for (std::uint64_t index = 0; index < headers.size(); ++index) {
    const elf::SectionHeader& header = headers[index];
    if ((header.flags & elf::flag_executable) != 0 && header.type == elf::section_progbits &&
        address - header.address < header.size) {
      return elf_file.content(index).substr(address - header.address);
    }
  }
  return {};
}

std::uint64_t stub_for(const ElfFile& elf_file, std::uint64_t slot) {
  const bool is_x86 = elf_file.header().machine == elf::machine_x86_64;
  for (const elf::SectionHeader& header : elf_file.section_headers()) {
    const Bytes code =
        elf_file.name_of(header).starts_with(".plt") ? code_at(elf_file, header.address) : "";
    for (std::uint64_t at = 0; at < code.size(); at += is_x86 ? 16 : 8) {
      if (slot_of_stub(code.substr(at), header.address + at, is_x86) == slot) {
        return header.address + at;
      }
    }
  }
  return 0;
}

std::vector<std::uint64_t> calls_after(const ElfFile& elf_file, const Imports& imports,
                                       std::uint64_t place, std::uint64_t reach) {
  const Bytes code = code_at(elf_file, place).substr(0, reach);
  const bool is_x86 = elf_file.header().machine == elf::machine_x86_64;
  std::vector<std::uint64_t> targets;
  for (std::uint64_t at = 0; at + 6 <= code.size(); at += is_x86 ? 1 : 4) {
    const auto word = load<std::uint32_t>(code, at);
    std::uint64_t target = 0;
    if (is_x86 && (word & 0xffff) == 0x15ff) {
      target = after_x86_distance(code, place, at + 2);
      targets.insert(targets.end(), imports.count(target), target);
      continue;
    }
    if (is_x86 && (word & 0xff) == 0xe8) {
      target = after_x86_distance(code, place, at + 1);
    } else if (!is_x86 && word >> 26 == 0x25) {
      target = place + at + (((std::uint64_t{word & 0x3ffffff} ^ 0x2000000) - 0x2000000) << 2);
    }
    if (const Bytes function = code_at(elf_file, target); !function.empty()) {
      const std::uint64_t slot = slot_of_stub(function, target, is_x86);
      targets.push_back(imports.contains(slot) ? slot : target);
    }
  }
  return targets;
}

}  // namespace fatbin

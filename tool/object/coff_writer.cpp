#include <algorithm>
#include <limits>

#include "object/coff_format.hpp"
#include "object/object.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

constexpr std::uint32_t readable_data = 0x40400040;    // initialised, aligned to 8
constexpr std::uint32_t executable_code = 0x60400020;  // aligned to 8
constexpr std::uint32_t relocations_overflow = 0x01000000;
constexpr std::size_t most_relocations = 0xffff;
constexpr std::uint8_t class_external = 2;
constexpr std::uint8_t class_static = 3;
constexpr std::uint8_t class_weak_external = 105;
constexpr std::int16_t absolute_section = -1;

std::uint32_t narrow(std::uint64_t offset) {
  if (offset > std::numeric_limits<std::int32_t>::max()) {
    throw Error("a COFF object cannot hold more than 2 GiB; load this fatbin from a file");
  }
  return static_cast<std::uint32_t>(offset);
}

std::string name_of(const Object::Section& section) {
  if (section.use == Object::Use::constructors) {
    return ".CRT$XCU";
  }
  if (section.name.empty()) {
    return section.use == Object::Use::code ? ".text" : ".rdata";
  }
  return section.name;
}

class CoffWriter {
 public:
  CoffWriter(const Object& object, Machine machine)
      : object_(object), x86_(machine == Machine::x86_64) {}

  Rope write() {
    // Their names come first in the string table, since a header has seven digits for the offset.
    for (const Object::Section& section : object_.sections) {
      described_.push_back(describe(section));
    }
    for (const Object::Symbol& symbol : object_.symbols) {
      add_symbol(symbol);
    }
    const std::uint64_t body_start =
        sizeof(coff::FileHeader) + (object_.sections.size() * sizeof(coff::SectionHeader));
    std::string headers;
    Rope body;
    for (std::size_t index = 0; index < described_.size(); ++index) {
      const Object::Section& section = object_.sections[index];
      coff::SectionHeader header = described_[index];
      header.offset = narrow(body_start + body.size());
      body.append(section.content);
      if (!section.relocations.empty()) {
        header.relocations_offset = narrow(body_start + body.size());
      }
      if (header.relocation_count == most_relocations) {
        // The true count is then in a first record, which counts itself.
        header.characteristics |= relocations_overflow;
        body.append(to_bytes(narrow(section.relocations.size() + 1)) + std::string(6, '\0'));
      }
      for (const Object::Relocation& relocation : section.relocations) {
        body.append(to_bytes(relocation.offset) + to_bytes(symbol_numbers_[relocation.symbol]) +
                    to_bytes(relocation_type(relocation.fixup)));
      }
      headers += to_bytes(header);
    }
    Rope file(to_bytes(
        coff::FileHeader{.machine = x86_ ? coff::machine_x64 : coff::machine_arm64,
                         .section_count = static_cast<std::uint16_t>(object_.sections.size()),
                         .symbols_offset = narrow(body_start + body.size()),
                         .symbol_count = symbol_count()}));
    file.append(headers);
    file.append(body);
    file.append(symbols_ + to_bytes(next_string()) + strings_);
    return file;
  }

 private:
  /// Offsets into the string table count its leading size field.
  [[nodiscard]] std::uint32_t next_string() const { return narrow(4 + strings_.size()); }
  [[nodiscard]] std::uint32_t symbol_count() const {
    return narrow(symbols_.size() / coff::symbol_size);
  }

  std::uint32_t intern(std::string_view name) {
    const std::uint32_t offset = next_string();
    strings_.append(name).push_back('\0');
    return offset;
  }

  coff::SectionHeader describe(const Object::Section& section) {
    const bool code = section.use == Object::Use::code;
    std::string name = name_of(section);
    coff::SectionHeader header{.size = narrow(section.content.size()),
                               .relocation_count = static_cast<std::uint16_t>(
                                   std::min(section.relocations.size(), most_relocations)),
                               .characteristics = code ? executable_code : readable_data};
    if (name.size() > header.name.size()) {
      name = formatted("/{}", intern(name));
    }
    name.copy(header.name.data(), header.name.size());
    return header;
  }

  std::uint32_t add_record(std::string_view name, std::uint64_t value, std::int16_t section,
                           std::uint8_t storage_class, Bytes auxiliary = {}) {
    const std::uint32_t number = symbol_count();
    symbols_ += to_bytes(std::array<std::uint32_t, 3>{0, intern(name), narrow(value)});
    symbols_ += to_bytes(section) + to_bytes(std::uint16_t{0}) + to_bytes(storage_class);
    symbols_ += auxiliary.empty() ? '\0' : '\1';
    symbols_ += auxiliary;
    symbols_.resize(align_up(symbols_.size(), coff::symbol_size));
    return number;
  }

  void add_symbol(const Object::Symbol& symbol) {
    if (symbol.linkage == Object::Linkage::weak_reference) {
      // COFF has no weak reference as such, but a weak external that falls back to address 0.
      constexpr std::uint32_t search_alias = 3;
      const std::uint32_t null =
          add_record(".weak." + symbol.name + ".default", 0, absolute_section, class_external);
      symbol_numbers_.push_back(add_record(symbol.name, 0, 0, class_weak_external,
                                           to_bytes(null) + to_bytes(search_alias)));
      return;
    }
    symbol_numbers_.push_back(
        add_record(symbol.name, symbol.offset, static_cast<std::int16_t>(symbol.section + 1),
                   symbol.linkage == Object::Linkage::local ? class_static : class_external));
  }

  [[nodiscard]] std::uint16_t relocation_type(Object::Fixup fixup) const {
    switch (fixup) {
      case Object::Fixup::pointer:
        return x86_ ? 1 : 14;            // IMAGE_REL_AMD64_ADDR64, IMAGE_REL_ARM64_ADDR64
      case Object::Fixup::x86_relative:  // IMAGE_REL_AMD64_REL32
      case Object::Fixup::aarch64_page:  // IMAGE_REL_ARM64_PAGEBASE_REL21
        return 4;
      default:
        return 6;  // IMAGE_REL_ARM64_PAGEOFFSET_12A
    }
  }

  const Object& object_;
  bool x86_;
  std::vector<coff::SectionHeader> described_;
  std::string symbols_;
  std::string strings_;
  std::vector<std::uint32_t> symbol_numbers_;
};

}  // namespace

Rope write_coff(const Object& object, Machine machine) {
  return CoffWriter(object, machine).write();
}

}  // namespace fatbin

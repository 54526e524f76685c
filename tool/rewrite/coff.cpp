// COFF objects lose the end of a section. In a PE file, containers are rewritten where they are.
#include <algorithm>
#include <set>

#include "object/coff_format.hpp"
#include "object/coff_reader.hpp"
#include "object/edited_file.hpp"
#include "rewrite/formats.hpp"
#include "rewrite/slots.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

constexpr std::uint32_t is_comdat = 0x1000;
constexpr std::uint32_t has_many_relocations = 0x01000000;
constexpr std::uint32_t is_discardable = 0x02000000;
constexpr std::uint32_t holds_code = 0x20;
constexpr std::uint64_t relocation_size = 10;

struct CoffFile {
  Blob file;
  CoffTables tables;
  std::vector<coff::SectionHeader> headers;
  SlotSections slots;

  CoffFile(Blob content, const std::vector<Container>& containers)
      : file(std::move(content)), tables(locate_coff_tables(file.bytes())) {
    std::set<std::uint64_t> starts;
    for (const Container& container : containers) {
      if (!container.among_other_data) {
        starts.insert(offset_in(file.bytes(), container.stored.bytes()));
      }
    }
    std::uint64_t claimed = 0;
    for (std::uint64_t index = 0; index < tables.section_count; ++index) {
      const auto& header =
          headers.emplace_back(load<coff::SectionHeader>(file.bytes(), header_offset(index)));
      const auto start = starts.lower_bound(header.offset);
      if (start != starts.end() && *start - header.offset < content_of(index).size()) {
        add_section(slots, index, file.share(content_of(index)), containers);
      }
      // Many sections over the same bytes would take quadratic time.
      claimed += content_of(index).size() + (relocation_count(index) * relocation_size);
      if (claimed > file.size()) {
        throw Error("damaged: its sections overlap");
      }
    }
  }

  [[nodiscard]] std::uint64_t header_offset(std::uint64_t index) const {
    return tables.sections_offset + (index * sizeof(coff::SectionHeader));
  }

  /// A count beyond 16 bits is in the first record, and includes that record.
  [[nodiscard]] std::uint64_t relocation_count(std::uint64_t index) const {
    const coff::SectionHeader& header = headers[index];
    return (header.characteristics & has_many_relocations) != 0
               ? load<std::uint32_t>(file.bytes(), header.relocations_offset)
               : header.relocation_count;
  }

  [[nodiscard]] Bytes content_of(std::uint64_t index) const {
    const coff::SectionHeader& header = headers[index];
    const std::uint32_t size =
        is_pe(file.bytes()) ? std::min(header.size, header.virtual_size) : header.size;
    return header.offset == 0 ? Bytes() : slice(file.bytes(), header.offset, size);
  }
};

struct CoffSymbol {
  std::uint64_t offset;
  std::uint32_t value;
  /// The index in `headers`, or a number beyond them.
  std::uint64_t section;
  std::uint8_t storage_class;
  std::uint8_t further_records;

  static CoffSymbol read(const CoffFile& coff_file, std::uint64_t index) {
    const std::uint64_t size = coff_file.tables.symbol_size;
    const std::uint64_t offset = coff_file.tables.symbols_offset + (index * size);
    const Bytes record = slice(coff_file.file.bytes(), offset, size);
    const std::uint64_t number = size == coff::symbol_size ? load<std::uint16_t>(record, 12)
                                                           : load<std::uint32_t>(record, 12);
    return {offset, load<std::uint32_t>(record, 8), number - 1,
            load<std::uint8_t>(record, size - 2), load<std::uint8_t>(record, size - 1)};
  }
};

/// A section that code refers to goes to `kept_whole`.
void note_coff_relocations(CoffFile& object, std::uint64_t user,
                           std::set<std::uint64_t>& kept_whole) {
  const Bytes file = object.file.bytes();
  const coff::SectionHeader& header = object.headers[user];
  const bool is_x64 =
      load<std::uint16_t>(file, object.tables.symbol_size == coff::symbol_size ? 0 : 6) ==
      coff::machine_x64;
  const bool many = (header.characteristics & has_many_relocations) != 0;
  const std::uint64_t count = object.relocation_count(user);
  for (std::uint64_t index = many ? 1 : 0; index < count; ++index) {
    const Bytes record =
        slice(file, header.relocations_offset + (index * relocation_size), relocation_size);
    const CoffSymbol symbol = CoffSymbol::read(object, load<std::uint32_t>(record, 4));
    const auto found = object.slots.find(symbol.section);
    if (found == object.slots.end()) {
      continue;
    }
    if (load<std::uint16_t>(record, 8) != (is_x64 ? 1 : 14)) {
      kept_whole.insert(symbol.section);
      continue;
    }
    const Bytes content = object.content_of(user);
    const auto place = load<std::uint32_t>(record);
    found->second.add_pointer(symbol.value + load<std::uint64_t>(content, place),
                              wrapper::version_at(content, place));
  }
}

/// The words of a PE file's data that hold the address of a container, or one within it.
void note_pe_pointers(CoffFile& image, std::uint64_t image_base) {
  for (std::uint64_t user = 0; user < image.headers.size(); ++user) {
    if (image.slots.contains(user) ||
        (image.headers[user].characteristics & (holds_code | is_discardable)) != 0) {
      continue;
    }
    const Bytes content = image.content_of(user);
    for (auto& [index, section] : image.slots) {
      const std::uint64_t start = image_base + image.headers[index].address;
      for (std::uint64_t at = 0; at + 8 <= content.size(); at += 8) {
        const std::uint64_t target = load<std::uint64_t>(content, at) - start;
        if (target < section.old_content().size()) {
          section.add_pointer(target, wrapper::version_at(content, at));
        }
      }
    }
  }
}

/// The sum of all words of 16 bits, with the carries added back, and then of the file's size.
std::uint32_t pe_checksum(Bytes file, std::uint64_t own_field) {
  std::uint64_t sum = file.size() % 2 == 0 ? 0 : load<std::uint8_t>(file, file.size() - 1);
  for (std::uint64_t at = 0; at + 2 <= file.size(); at += 2) {
    sum += at - own_field < 4 ? 0U : load<std::uint16_t>(file, at);
  }
  while (sum > 0xffff) {
    sum = (sum & 0xffff) + (sum >> 16);
  }
  return static_cast<std::uint32_t>(sum + file.size());
}

}  // namespace

Rewritten shrink_coff_object(const Blob& file, const std::vector<Container>& containers,
                             const Plan& plan) {
  CoffFile object(file, containers);
  std::set<std::uint64_t> kept_whole;
  for (std::uint64_t index = 0; index < object.headers.size(); ++index) {
    const coff::SectionHeader& header = object.headers[index];
    if (object.slots.contains(index) && header.relocation_count != 0) {
      throw Error("damaged: it has relocations for its device code");
    }
    if ((header.characteristics & is_discardable) == 0) {
      note_coff_relocations(object, index, kept_whole);
    }
  }
  constexpr std::uint8_t external = 2;
  std::vector<CoffSymbol> definitions;
  for (std::uint64_t index = 0; index < object.tables.symbol_count; ++index) {
    const CoffSymbol symbol = CoffSymbol::read(object, index);
    index += symbol.further_records;
    if (object.slots.contains(symbol.section) && symbol.storage_class == external) {
      object.slots.at(symbol.section).add_pointer(symbol.value, 0);
    } else if (object.slots.contains(symbol.section) && symbol.further_records != 0) {
      definitions.push_back(symbol);
    }
  }
  const std::uint64_t untouched = fill_slots(object.slots, plan);

  EditedFile edited(file);
  std::vector<Cut> cuts;
  for (auto& [index, section] : object.slots) {
    coff::SectionHeader& header = object.headers[index];
    // No container moves, so only the last can give up its room.
    const bool keeps_end = kept_whole.contains(index) ||
                           (header.characteristics & is_comdat) != 0 || section.slots().empty() ||
                           section.slots().back().keeps_room();
    section.pin_all();
    Rope content = section.arrange();
    if (!keeps_end) {
      const Slot& last = section.slots().back();
      content = EditedFile(content.flatten()).take(0, last.offset + last.content.size());
    }
    edited.replace(header.offset, header.size, content);
    cuts.push_back({std::uint64_t{header.offset} + header.size, header.size - content.size()});
    header.size = static_cast<std::uint32_t>(content.size());
  }
  const auto moved = [&](std::uint64_t offset) {
    return static_cast<std::uint32_t>(offset_after(cuts, offset));
  };
  for (std::uint64_t index = 0; index < object.headers.size(); ++index) {
    coff::SectionHeader& header = object.headers[index];
    header.offset = moved(header.offset);
    header.relocations_offset = moved(header.relocations_offset);
    header.line_numbers_offset = moved(header.line_numbers_offset);
    edited.store(object.header_offset(index), header);
  }
  for (const CoffSymbol& symbol : definitions) {
    edited.store(symbol.offset + object.tables.symbol_size, object.headers[symbol.section].size);
  }
  edited.store(object.tables.symbols_field, moved(object.tables.symbols_offset));
  return {edited.finish(), untouched};
}

Rewritten shrink_pe(const Blob& file, const std::vector<Container>& containers, const Plan& plan) {
  CoffFile image(file, containers);
  const std::uint64_t optional_header = pe_optional_header(file.bytes());
  if (load<std::uint16_t>(file.bytes(), optional_header) == coff::pe_64_bit) {
    note_pe_pointers(image, load<std::uint64_t>(file.bytes(), optional_header + 24));
  }
  const std::uint64_t untouched = fill_slots(image.slots, plan);
  EditedFile edited(file);
  for (auto& [index, section] : image.slots) {
    section.pin_all();
    edited.replace(image.headers[index].offset, section.old_content().size(), section.arrange());
  }
  const Rope content = edited.finish();
  const std::uint64_t field = optional_header + 64;
  if (load<std::uint32_t>(file.bytes(), field) == 0) {
    return {content, untouched};
  }
  const Blob flat = content.flatten();
  EditedFile summed(flat);
  summed.store(field, pe_checksum(flat.bytes(), field));
  return {summed.finish(), untouched};
}

}  // namespace fatbin

#include "container/wrappers.hpp"

#include <map>
#include <set>

#include "container/directory.hpp"
#include "object/coff_format.hpp"
#include "object/coff_reader.hpp"
#include "object/elf_reader.hpp"

namespace fatbin {
namespace {

using Offsets = std::set<std::uint64_t>;

/// Some linkers leave a pointer empty, and have its value only in a relocation.
Offsets follow_in_elf(Bytes file, const Offsets& fields) {
  const ElfFile elf_file(file);
  constexpr std::size_t most_segments = 256;
  if (!is_usual_elf(elf_file) || elf_file.header().segment_count > most_segments) {
    return {};
  }
  const std::vector<elf::Segment> segments = elf_file.segments();
  std::map<std::uint64_t, std::uint64_t> values;
  for (const std::uint64_t field : fields) {
    values[field] = load<std::uint64_t>(file, field);
  }
  if (std::ranges::any_of(values, [](const auto& value) { return value.second == 0; })) {
    const Bytes table = elf_file.section(".rela.dyn");
    for (std::uint64_t at = 0; at < table.size(); at += sizeof(elf::Relocation)) {
      const auto record = load<elf::Relocation>(table, at);
      if (const auto field = loaded_from(segments, record.offset, 8);
          field && fields.contains(*field)) {
        values[*field] = static_cast<std::uint64_t>(record.addend);
      }
    }
  }
  const std::optional<Directory> directory = Directory::find(elf_file);
  Offsets targets;
  for (const auto& [field, address] : values) {
    const std::uint64_t target = directory ? directory->as_module_address(address) : address;
    targets.insert(loaded_from(segments, target, 1).value_or(0));
  }
  return targets;
}

Offsets follow_in_pe(Bytes file, const Offsets& fields) {
  const auto image_base = load<std::uint64_t>(file, pe_optional_header(file) + 24);
  const CoffTables tables = locate_coff_tables(file);
  std::map<std::uint64_t, std::uint64_t, std::greater<>> offsets_by_address = {{0, 0}};
  for (std::uint64_t index = 0; index < tables.section_count; ++index) {
    const auto header = load<coff::SectionHeader>(
        file, tables.sections_offset + (index * sizeof(coff::SectionHeader)));
    offsets_by_address[header.address] = header.offset;
  }
  Offsets targets;
  for (const std::uint64_t field : fields) {
    const std::uint64_t address = load<std::uint64_t>(file, field) - image_base;
    const auto [start, offset] = *offsets_by_address.lower_bound(address);
    targets.insert(offset + (address - start));
  }
  return targets;
}

}  // namespace

std::uint32_t wrapper::version_at(Bytes data, std::uint64_t offset) {
  if (offset < pointer_offset || load<std::uint32_t>(data, offset - pointer_offset) != magic) {
    return 0;
  }
  const auto version = load<std::uint32_t>(data, offset - 4);
  return version <= linked ? version : 0;
}

void mark_link_results(Bytes file, Bytes wrappers, std::span<Container> containers) {
  Offsets fields;
  bool has_others = false;
  for (std::uint64_t at = 0; at + 8 <= wrappers.size(); at += 8) {
    if (const std::uint32_t version = wrapper::version_at(wrappers, at);
        version == wrapper::linked) {
      fields.insert(offset_in(file, wrappers) + at);
    } else {
      has_others |= version != 0;
    }
  }
  if (fields.empty() || containers.empty()) {
    return;
  }
  // The object that a device link makes holds nothing else.
  const bool is_object = containers.front().host == Container::Host::object;
  const Offsets targets = is_object     ? Offsets()
                          : is_pe(file) ? follow_in_pe(file, fields)
                                        : follow_in_elf(file, fields);
  std::uint64_t module = 0;
  for (Container& container : containers) {
    // A pointer to module n of a pack is the pack's address plus n.
    module = container.stored.size() == 0 ? module + 1 : 0;
    container.is_link_result =
        !container.in_relocatable_section && !container.among_other_data &&
        (is_object ? !has_others
                   : targets.contains(offset_in(file, container.stored.bytes()) + module));
  }
}

}  // namespace fatbin

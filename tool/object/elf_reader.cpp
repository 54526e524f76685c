#include "object/elf_reader.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace fatbin {

elf::FileHeader ElfFile::read_header(Bytes file) {
  if (!file.starts_with(elf::magic)) {
    throw Error("not an ELF file");
  }
  auto header = load<elf::FileHeader>(file);
  if (header.byte_order != elf::little_endian ||
      (header.file_class != elf::class_32 && header.file_class != elf::class_64)) {
    throw Error("not a little-endian ELF file of 32 or 64 bits");
  }
  if (header.file_class == elf::class_32) {
    header.segments_offset = load<std::uint32_t>(file, 28);
    header.sections_offset = load<std::uint32_t>(file, 32);
    header.flags = load<std::uint32_t>(file, 36);
    header.segment_header_size = load<std::uint16_t>(file, 42);
    header.segment_count = load<std::uint16_t>(file, 44);
    header.section_count = load<std::uint16_t>(file, 48);
    header.section_names_index = load<std::uint16_t>(file, 50);
  }
  return header;
}

ElfFile::ElfFile(Bytes file) : file_(file), header_(read_header(file)) {
  slice(file, header_.segments_offset,
        std::uint64_t{header_.segment_count} * header_.segment_header_size);
  if (header_.sections_offset == 0) {
    return;
  }
  // Values that do not fit the file header are kept in the first section header.
  const elf::SectionHeader first = read_section_header(0);
  const std::uint64_t count = header_.section_count != 0 ? header_.section_count : first.size;
  for (std::uint64_t index = 0; index < count; ++index) {
    sections_.push_back(read_section_header(index));
  }
  names_ =
      content(header_.section_names_index != 0xffff ? header_.section_names_index : first.link);
}

elf::SectionHeader ElfFile::read_section_header(std::uint64_t index) const {
  if (header_.file_class == elf::class_64) {
    return load<elf::SectionHeader>(file_,
                                    header_.sections_offset + (index * sizeof(elf::SectionHeader)));
  }
  using Fields = std::array<std::uint32_t, 10>;
  const auto w = load<Fields>(file_, header_.sections_offset + (index * sizeof(Fields)));
  return {w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9]};
}

Bytes ElfFile::content(std::uint64_t index) const {
  if (index >= sections_.size()) {
    throw Error("damaged: it refers to section {} of {}", index, sections_.size());
  }
  return slice(file_, sections_[index].offset, sections_[index].size);
}

std::vector<Section> ElfFile::sections() const {
  std::vector<Section> result;
  for (std::size_t index = 0; index < sections_.size(); ++index) {
    const std::uint32_t type = sections_[index].type;
    if (type == elf::section_progbits || type == elf::section_note || type == elf::section_strtab) {
      result.push_back({section_name(names_, sections_[index].name), content(index)});
    }
  }
  return result;
}

Bytes ElfFile::section(std::string_view name) const {
  for (std::size_t index = 0; index < sections_.size(); ++index) {
    if (section_name(names_, sections_[index].name) == name) {
      return content(index);
    }
  }
  return {};
}

std::vector<elf::Segment> ElfFile::segments() const {
  std::vector<elf::Segment> result;
  for (std::uint64_t index = 0; index < header_.segment_count; ++index) {
    result.push_back(
        load<elf::Segment>(file_, header_.segments_offset + (index * sizeof(elf::Segment))));
  }
  return result;
}

void ElfFile::require_whole_segments() const {
  for (std::uint64_t index = 0; index < header_.segment_count; ++index) {
    const std::uint64_t at = header_.segments_offset + (index * header_.segment_header_size);
    const bool is_wide = header_.file_class == elf::class_64;
    const std::uint64_t size =
        is_wide ? load<std::uint64_t>(file_, at + 32) : load<std::uint32_t>(file_, at + 16);
    // strip can leave an empty segment, such as that of .tbss, beyond the end of the file.
    if (size != 0) {
      slice(file_,
            is_wide ? load<std::uint64_t>(file_, at + 8) : load<std::uint32_t>(file_, at + 4),
            size);
    }
  }
}

std::vector<ElfFile::Symbol> ElfFile::symbols() const {
  std::vector<Symbol> result;
  for (std::size_t index = 0; index < sections_.size(); ++index) {
    if (sections_[index].type != elf::section_symtab || header_.file_class != elf::class_64) {
      continue;
    }
    const Bytes table = content(index);
    const Bytes names = content(sections_[index].link);
    std::uint64_t name_bytes = 0;
    for (std::uint64_t offset = 0; offset < table.size(); offset += sizeof(elf::Symbol)) {
      const auto record = load<elf::Symbol>(table, offset);
      result.push_back({c_string(names, record.name), record});
      // Names may share their ends, but not so much that a small file yields gigabytes of them.
      name_bytes += result.back().name.size();
      if (name_bytes > 16 * file_.size()) {
        throw Error("damaged: its symbol names overlap");
      }
    }
    break;
  }
  return result;
}

std::vector<std::string_view> ElfFile::dynamic_names(std::uint64_t tag) const {
  const auto table = std::ranges::find(sections_, elf::section_dynamic, &elf::SectionHeader::type);
  const Bytes entries = table == sections_.end() ? "" : slice(file_, table->offset, table->size);
  std::vector<std::string_view> names;
  for (std::uint64_t at = 0; at + 16 <= entries.size(); at += 16) {
    if (load<std::uint64_t>(entries, at) == tag) {
      names.push_back(section_name(content(table->link), load<std::uint64_t>(entries, at + 8)));
    }
  }
  return names;
}

std::string_view ElfFile::soname() const {
  const std::vector<std::string_view> names = dynamic_names(14);
  return names.empty() ? "" : names.front();
}

bool is_usual_elf(const ElfFile& elf_file) {
  const elf::FileHeader& header = elf_file.header();
  return header.file_class == elf::class_64 &&
         (header.machine == elf::machine_x86_64 || header.machine == elf::machine_aarch64) &&
         header.section_header_size == sizeof(elf::SectionHeader) &&
         (header.segment_count == 0 || header.segment_header_size == sizeof(elf::Segment));
}

std::optional<std::uint64_t> loaded_from(const std::vector<elf::Segment>& segments,
                                         std::uint64_t address, std::uint64_t size) {
  for (const elf::Segment& segment : segments) {
    const std::uint64_t within = address - segment.address;
    if (segment.type == elf::segment_load && address >= segment.address &&
        within <= segment.file_size && size <= segment.file_size - within) {
      return segment.offset + within;
    }
  }
  return std::nullopt;
}

}  // namespace fatbin

#include "container/host_file.hpp"

#include "container/solid.hpp"
#include "image/cubin.hpp"
#include "object/archive.hpp"
#include "object/coff_reader.hpp"
#include "object/elf_reader.hpp"
#include "object/object.hpp"
#include "support/error.hpp"
#include "support/limits.hpp"

namespace fatbin {
namespace {

bool is_object(Bytes file) {
  return (file.starts_with(elf::magic) && !is_cubin(file)) || is_coff(file);
}

/// PE files cut section names to eight characters.
bool is_named(const Section& section, std::string_view name) {
  return section.name == name || section.name == name.substr(0, 8);
}

bool is_linked_file(Bytes file) {
  return file.starts_with(elf::magic) ? ElfFile::read_header(file).type != elf::type_relocatable
                                      : is_pe(file);
}

/// Programs that read or write containers hold their first bytes as constants, so a search of a
/// whole file must look further.
bool starts_real_container(Bytes data) {
  if (data.size() < sizeof(ContainerHeader) + sizeof(EntryHeader)) {
    return false;
  }
  if (is_solid(data)) {
    return load<SolidHeader>(data).version == SolidHeader().version;
  }
  return load<std::uint64_t>(data) == load<std::uint64_t>(to_bytes(ContainerHeader{})) &&
         load<EntryHeader>(data, sizeof(ContainerHeader)).format == EntryHeader().format;
}

class Collector {
 public:
  void read_object(const Blob& file, const std::string& archive_member) {
    const std::size_t first = containers_.size();
    if (!file.bytes().starts_with(elf::magic)) {
      read_sections(file, read_coff_sections(file.bytes()));
    } else if (const ElfFile elf_file(file.bytes()); elf_file.header().sections_offset != 0) {
      read_sections(file, elf_file.sections());
    } else {
      elf_file.require_whole_segments();
      search(file);
    }
    for (Container& container : std::span(containers_).subspan(first)) {
      container.archive_member = archive_member;
      container.host = is_linked_file(file.bytes()) ? Container::Host::program_or_library
                                                    : Container::Host::object;
    }
  }

  void read_sections(const Blob& file, const std::vector<Section>& sections) {
    std::string module_id;
    for (const Section& section : sections) {
      if (is_named(section, section::module_ids)) {
        module_id = c_string(section.content.substr(0, 4096));
        break;
      }
    }
    std::uint64_t bytes_read = 0;
    for (const Section& section : sections) {
      const bool relocatable = is_named(section, section::relocatable_fatbins);
      const bool large = section.name.starts_with(large_section_prefix);
      if (!relocatable && !large && !is_named(section, section::fatbins) &&
          !is_named(section, section::solid_packs)) {
        continue;
      }
      bytes_read += section.content.size();
      if (bytes_read > file.size()) {
        throw Error("damaged: its sections overlap");
      }
      const std::size_t first = containers_.size();
      about(formatted("section {}", printable(section.name)),
            [&] { read_sequence(file.share(section.content), large); });
      for (Container& container : std::span(containers_).subspan(first)) {
        container.in_relocatable_section = relocatable;
        container.module_id = module_id;
        container.section = section.name;
        container.among_other_data = large;
      }
    }
  }

  /// Without section headers, only a container's content tells which section it was in.
  void search(const Blob& file) {
    for (std::uint64_t offset = 0; offset < file.size(); offset += section_alignment) {
      const Bytes rest = file.bytes().substr(offset);
      if (is_container(rest) && starts_real_container(rest)) {
        about(formatted("offset {}", offset), [&] {
          offset += align_up(add_next(file.share(rest)), section_alignment) - section_alignment;
          Container& container = containers_.back();
          container.in_relocatable_section = !container.solid && is_relocatable(container);
          container.among_other_data = true;
        });
      }
    }
  }

  /// Linkers may leave zeros between containers, and they merge `.lrodata` with other data.
  void read_sequence(const Blob& data, bool among_other_data) {
    const Bytes bytes = data.bytes();
    for (std::uint64_t offset = 0; offset < bytes.size();) {
      const Blob rest = data.slice(offset, bytes.size() - offset);
      if (among_other_data && !has_whole_magic(rest.bytes())) {
        offset += 8;
      } else if (is_container(rest.bytes())) {
        offset += add_next(rest);
      } else if (bytes[offset] == '\0') {
        offset = bytes.find_first_not_of('\0', offset);
      } else {
        throw Error("damaged: the data at offset {} is not a fatbin", offset);
      }
    }
  }

  std::vector<Container> take() { return std::move(containers_); }

 private:
  static bool has_whole_magic(Bytes data) {
    static const std::string start = to_bytes(ContainerHeader{}).substr(0, 8);
    return data.starts_with(start) || is_solid(data);
  }

  /// Returns the size of the container at the start of `data`.
  std::uint64_t add_next(const Blob& data) {
    Container container = is_solid(data.bytes()) ? read_solid(data) : read_container(data);
    entry_count_ += std::max<std::size_t>(container.entries.size(), 1);
    if (entry_count_ > limits::entries_per_file) {
      throw Error("more than {} images in one file is over the limit", limits::entries_per_file);
    }
    return containers_.emplace_back(std::move(container)).stored.size();
  }

  std::vector<Container> containers_;
  std::uint64_t entry_count_ = 0;
};

}  // namespace

bool is_host_file(Bytes file) { return is_archive(file) || is_object(file); }

std::vector<Container> read_host_file(const Blob& file) {
  Collector collector;
  if (!is_archive(file.bytes())) {
    collector.read_object(file, "");
    return collector.take();
  }
  for (const ArchiveMember& member : read_archive(file.bytes())) {
    if (is_object(member.content)) {
      about(printable(member.name),
            [&] { collector.read_object(file.share(member.content), member.name); });
    }
  }
  return collector.take();
}

bool is_container(Bytes data) { return data.starts_with(container_magic) || is_solid(data); }

std::vector<Container> read_containers(const Blob& data) {
  Collector collector;
  collector.read_sequence(data, false);
  return collector.take();
}

}  // namespace fatbin

#include "container/host_file.hpp"

#include <algorithm>

#include "container/offload.hpp"
#include "container/search.hpp"
#include "container/solid.hpp"
#include "container/wrappers.hpp"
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

/// The parts of `sections` that no container covers, each only once, in the order of the file.
std::vector<Section> uncovered_parts(std::vector<Section> sections,
                                     std::span<const Container> containers) {
  std::vector<Bytes> covered;
  for (const Container& container : containers) {
    covered.push_back(container.stored.bytes());
  }
  std::ranges::sort(covered, {}, [](Bytes bytes) { return bytes.data(); });
  std::ranges::sort(sections, {}, [](const Section& section) {
    return std::pair(section.content.data(), section.name);
  });
  std::vector<Section> parts;
  const char* done = sections.empty() ? nullptr : sections.front().content.data();
  auto next = covered.begin();
  for (const auto& [name, content] : sections) {
    const char* const end = content.data() + content.size();
    for (done = std::max(done, content.data()); done < end;) {
      if (next != covered.end() && next->data() <= done) {
        done = std::max(done, next->data() + next->size());
        ++next;
      } else {
        const char* const stop = next == covered.end() ? end : std::min(end, next->data());
        parts.push_back({name, Bytes(done, stop)});
        done = stop;
      }
    }
  }
  return parts;
}

/// In ELF files they have a type of their own.
std::vector<Section> offload_sections(Bytes file, std::vector<Section> sections) {
  if (file.starts_with(elf::magic)) {
    constexpr std::uint32_t llvm_offloading = 0x6fff4c0b;
    const ElfFile elf_file(file);
    const auto& headers = elf_file.section_headers();
    for (std::size_t index = 0; index < headers.size(); ++index) {
      if (headers[index].type == llvm_offloading) {
        sections.push_back({elf_file.name_of(headers[index]), elf_file.content(index)});
      }
    }
  }
  std::erase_if(sections,
                [](const Section& section) { return !section.name.starts_with(offload_section); });
  return sections;
}

class Collector {
 public:
  void read_object(const Blob& file, const std::string& archive_member, Search search) {
    const std::size_t first = containers_.size();
    std::vector<Section> sections;
    if (!file.bytes().starts_with(elf::magic)) {
      sections = read_coff_sections(file.bytes());
      read_sections(file, sections);
    } else if (const ElfFile elf_file(file.bytes()); elf_file.header().sections_offset != 0) {
      sections = elf_file.sections();
      read_sections(file, sections);
    } else {
      elf_file.require_whole_segments();
      sections = {{"", file.bytes()}};
      read_without_sections(file);
    }
    if (search != Search::known_sections) {
      read_offloaded(file, offload_sections(file.bytes(), sections));
    }
    if (search == Search::everywhere) {
      search_in(file, uncovered_parts(sections, std::span(containers_).subspan(first)));
    }
    for (Container& container : std::span(containers_).subspan(first)) {
      container.archive_member = archive_member;
      container.host = is_linked_file(file.bytes()) ? Container::Host::program_or_library
                                                    : Container::Host::object;
    }
    if (const auto wrappers = std::ranges::find_if(
            sections, [](const Section& one) { return is_named(one, section::wrappers); });
        wrappers != sections.end()) {
      mark_link_results(file.bytes(), wrappers->content, std::span(containers_).subspan(first));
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
      about(formatted("section {}", printable(section.name)), [&] {
        if (large && !section.name.ends_with(section::fatbins) &&
            !section.name.ends_with(section::solid_packs)) {
          read_large_data(file, section.content);
        } else {
          read_sequence(file.share(section.content));
        }
      });
      for (Container& container : std::span(containers_).subspan(first)) {
        container.in_relocatable_section = relocatable;
        container.module_id = module_id;
        container.section = section.name;
        container.among_other_data = large;
      }
    }
  }

  void read_offloaded(const Blob& file, const std::vector<Section>& sections) {
    std::uint64_t bytes_read = 0;
    for (const Section& section : sections) {
      bytes_read += section.content.size();
      if (bytes_read > file.size()) {
        throw Error("damaged: its sections overlap");
      }
      about(formatted("section {}", printable(section.name)), [&] {
        read_offload_section(file.share(section.content), [&](Container container) {
          container.section = section.name;
          container.offloaded = true;
          add(std::move(container));
        });
      });
    }
  }

  /// Without section headers, only a container's content tells which section it was in.
  void read_without_sections(const Blob& file) {
    for (std::uint64_t offset = 0; offset < file.size(); offset += section_alignment) {
      const Bytes rest = file.bytes().substr(offset);
      if (is_container(rest) && starts_real_container(rest)) {
        about(formatted("offset {}", offset), [&] {
          const std::size_t first = containers_.size();
          offset += align_up(add_next(file.share(rest)), section_alignment) - section_alignment;
          for (Container& container : std::span(containers_).subspan(first)) {
            container.in_relocatable_section = !container.solid && is_relocatable(container);
            container.among_other_data = true;
          }
        });
      }
    }
  }

  void search_in(const Blob& file, const std::vector<Section>& parts) {
    std::vector<Bytes> areas;
    for (const Section& part : parts) {
      areas.push_back(part.content);
    }
    search_containers(
        file, areas,
        [&](std::size_t area, Container container) {
          container.section = parts[area].name;
          container.among_other_data = true;
          add(std::move(container));
        },
        /*bare_too=*/true);
  }

  /// Linkers merge the `.lrodata` of `embed --large` with other data, and keep its alignment.
  void read_large_data(const Blob& file, Bytes content) {
    search_containers(file, {&content, 1}, [&](std::size_t, Container container) {
      if ((container.stored.bytes().data() - content.data()) % 8 == 0) {
        add(std::move(container));
      }
    });
  }

  /// Linkers may leave zeros between containers.
  void read_sequence(const Blob& data) {
    const Bytes bytes = data.bytes();
    for (std::uint64_t offset = 0; offset < bytes.size();) {
      const Blob rest = data.slice(offset, bytes.size() - offset);
      if (is_container(rest.bytes())) {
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
  /// Returns the size of the container at the start of `data`.
  std::uint64_t add_next(const Blob& data) {
    if (!is_solid(data.bytes())) {
      return add(read_container(data));
    }
    std::uint64_t size = 0;
    for (Container& module : read_solid(data)) {
      size += add(std::move(module));
    }
    return size;
  }

  std::uint64_t add(Container container) {
    entry_count_ += std::max<std::size_t>(container.entries.size(), 1);
    if (entry_count_ > limits::entries_per_file) {
      throw Error("more than {} images in one file is over the limit", limits::entries_per_file);
    }
    container.number = containers_.size();
    return containers_.emplace_back(std::move(container)).stored.size();
  }

  std::vector<Container> containers_;
  std::uint64_t entry_count_ = 0;
};

}  // namespace

bool is_host_file(Bytes file) { return is_archive(file) || is_object(file); }

std::vector<Container> read_host_file(const Blob& file, Search search) {
  Collector collector;
  if (!is_archive(file.bytes())) {
    collector.read_object(file, "", search);
    return collector.take();
  }
  for (const ArchiveMember& member : read_archive(file.bytes())) {
    if (is_object(member.content)) {
      about(printable(member.name),
            [&] { collector.read_object(file.share(member.content), member.name, search); });
    }
  }
  return collector.take();
}

bool is_private_data(const Container& container) {
  return container.among_other_data && !container.section.empty() &&
         (!container.section.starts_with(large_section_prefix) || is_relocatable(container));
}

bool is_container(Bytes data) { return data.starts_with(container_magic) || is_solid(data); }

std::vector<Container> read_containers(const Blob& data) {
  Collector collector;
  collector.read_sequence(data);
  return collector.take();
}

}  // namespace fatbin

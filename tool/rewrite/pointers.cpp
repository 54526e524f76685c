#include "container/host_file.hpp"
#include "rewrite/elf_sections.hpp"
#include "rewrite/references.hpp"

namespace fatbin {
namespace {

class PointerFinder {
 public:
  PointerFinder(Bytes file, const ElfFile& elf_file, const AddressFilter& wanted)
      : file_(file), elf_(elf_file), segments_(elf_file.segments()), wanted_(wanted) {}

  void read_rela(std::uint64_t index) {
    const elf::SectionHeader& header = elf_.section_headers()[index];
    const std::uint32_t relative = elf_.header().machine == elf::machine_x86_64 ? 8 : 1027;
    const Bytes table = (header.flags & elf::flag_allocated) != 0 ? elf_.content(index) : "";
    for (std::uint64_t at = 0; at < table.size(); at += sizeof(elf::Relocation)) {
      const auto record = load<elf::Relocation>(table, at);
      const auto target = static_cast<std::uint64_t>(record.addend);
      if (record.type == relative && wanted_(target)) {
        add(record.offset, target);
        found_.back().fields.push_back(header.offset + at + offsetof(elf::Relocation, addend));
      }
    }
  }

  /// An even word is an address. An odd one is a map of the 63 words that follow the last.
  void read_relr(std::uint64_t index) {
    const Bytes table = elf_.content(index);
    std::uint64_t next = 0;
    for (std::uint64_t at = 0; at < table.size(); at += 8) {
      const auto word = load<std::uint64_t>(table, at);
      const bool is_map = word % 2 != 0;
      next = is_map ? next : word;
      for (std::uint64_t bits = is_map ? word >> 1 : 1; bits != 0; bits &= bits - 1) {
        add_stored(next + (8 * static_cast<std::uint64_t>(std::countr_zero(bits))));
      }
      next += is_map ? 63 * 8 : 8;
    }
  }

  void read_wrappers(const elf::SectionHeader& header) {
    const Bytes content = slice(file_, header.offset, header.size);
    for (std::uint64_t at = 0; at + 8 <= content.size(); at += 8) {
      if (wrapper::version_at(content, at) != 0) {
        add_stored(header.address + at);
      }
    }
  }

  void read_exports(std::uint64_t index) {
    constexpr int section_symbol = 3;
    const SymbolTable symbols(elf_, index);
    for (std::uint64_t number = 0; number < symbols.size(); ++number) {
      const auto [record, section] = symbols.at(number);
      if (section != 0 && (record.info & 15) != section_symbol && wanted_(record.value)) {
        found_.push_back({record.value, {}, 0});
      }
    }
  }

  std::vector<Pointer> take() { return std::move(found_); }

 private:
  void add(std::uint64_t place, std::uint64_t target) {
    Pointer& pointer = found_.emplace_back(Pointer{target, {}, 0, place});
    if (const auto offset = loaded_from(segments_, place, 8)) {
      pointer.wrapper_version = wrapper::version_at(file_, *offset);
      if (load<std::uint64_t>(file_, *offset) == target) {
        pointer.fields.push_back(*offset);
      }
    }
  }

  void add_stored(std::uint64_t place) {
    const auto offset = loaded_from(segments_, place, 8);
    if (offset && wanted_(load<std::uint64_t>(file_, *offset))) {
      add(place, load<std::uint64_t>(file_, *offset));
    }
  }

  Bytes file_;
  const ElfFile& elf_;
  std::vector<elf::Segment> segments_;
  const AddressFilter& wanted_;
  std::vector<Pointer> found_;
};

}  // namespace

std::vector<Pointer> find_pointers(Bytes file, const ElfFile& elf_file,
                                   const AddressFilter& wanted) {
  PointerFinder finder(file, elf_file, wanted);
  for (const std::uint64_t index : sections_of_type(elf_file, elf::section_rela)) {
    finder.read_rela(index);
  }
  for (const std::uint64_t index : sections_of_type(elf_file, elf::section_relr)) {
    finder.read_relr(index);
  }
  for (const std::uint64_t index : sections_of_type(elf_file, elf::section_dynsym)) {
    finder.read_exports(index);
  }
  for (const elf::SectionHeader& header : elf_file.section_headers()) {
    if (elf_file.header().type == elf::type_executable &&
        elf_file.name_of(header) == section::wrappers) {
      finder.read_wrappers(header);
      break;
    }
  }
  return finder.take();
}

}  // namespace fatbin

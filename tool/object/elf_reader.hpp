#pragma once

#include <optional>
#include <vector>

#include "object/elf_format.hpp"
#include "object/section.hpp"

namespace fatbin {

/// A little-endian ELF file of either class. A 32-bit header is widened.
class ElfFile {
 public:
  explicit ElfFile(Bytes file);

  static elf::FileHeader read_header(Bytes file);

  [[nodiscard]] const elf::FileHeader& header() const { return header_; }
  [[nodiscard]] std::uint64_t size() const { return file_.size(); }
  /// The sections that hold plain data, notes or strings.
  [[nodiscard]] std::vector<Section> sections() const;
  /// The content of the first section of that name, of any type; empty if there is none.
  [[nodiscard]] Bytes section(std::string_view name) const;

  [[nodiscard]] const std::vector<elf::SectionHeader>& section_headers() const { return sections_; }
  [[nodiscard]] std::string_view name_of(const elf::SectionHeader& section) const {
    return section_name(names_, section.name);
  }
  [[nodiscard]] Bytes content(std::uint64_t index) const;
  /// For a file of 64 bits.
  [[nodiscard]] std::vector<elf::Segment> segments() const;

  /// Throws if the file ends before one of its segments does.
  void require_whole_segments() const;

  struct Symbol {
    std::string_view name;
    elf::Symbol record;
  };
  [[nodiscard]] std::vector<Symbol> symbols() const;
  /// Empty if it has none.
  [[nodiscard]] std::string_view soname() const;
  [[nodiscard]] std::vector<std::string_view> needed_libraries() const { return dynamic_names(1); }

 private:
  [[nodiscard]] std::vector<std::string_view> dynamic_names(std::uint64_t tag) const;
  [[nodiscard]] elf::SectionHeader read_section_header(std::uint64_t index) const;

  Bytes file_;
  elf::FileHeader header_;
  std::vector<elf::SectionHeader> sections_;
  Bytes names_;
};

/// Of 64 bits, for x86-64 or aarch64, and with headers of the usual sizes.
bool is_usual_elf(const ElfFile& elf_file);
/// The largest that a system for its processor may have.
inline std::uint64_t page_size_of(const ElfFile& elf_file) {
  return elf_file.header().machine == elf::machine_aarch64 ? 65536 : 4096;
}
/// Where the loader takes the `size` bytes at `address` from.
std::optional<std::uint64_t> loaded_from(const std::vector<elf::Segment>& segments,
                                         std::uint64_t address, std::uint64_t size);

}  // namespace fatbin

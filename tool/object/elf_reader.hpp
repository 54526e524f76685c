#pragma once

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

 private:
  [[nodiscard]] elf::SectionHeader read_section_header(std::uint64_t index) const;

  Bytes file_;
  elf::FileHeader header_;
  std::vector<elf::SectionHeader> sections_;
  Bytes names_;
};

}  // namespace fatbin

#pragma once

#include <vector>

#include "object/section.hpp"

namespace fatbin {

struct CoffTables {
  std::uint64_t sections_offset;
  std::uint64_t section_count;
  /// Where the file has `symbols_offset`.
  std::uint64_t symbols_field;
  std::uint64_t symbols_offset;
  std::uint64_t symbol_count;
  std::uint64_t symbol_size;

  [[nodiscard]] std::uint64_t strings_offset() const {
    return symbols_offset + (symbol_count * symbol_size);
  }
};

CoffTables locate_coff_tables(Bytes file);

/// Is it a program or DLL?
bool is_pe(Bytes file);
std::uint64_t pe_optional_header(Bytes file);
/// Is it a COFF object (/bigobj too) for x64 or arm64, or a PE program or DLL?
bool is_coff(Bytes file);
/// In a PE file, the linker has usually cut the names to eight characters.
std::vector<Section> read_coff_sections(Bytes file);

}  // namespace fatbin

// The records of COFF objects and PE images, with the field order of Microsoft's PE format.
#pragma once

#include <array>
#include <cstdint>

namespace fatbin::coff {

inline constexpr std::uint16_t machine_x64 = 0x8664;
inline constexpr std::uint16_t machine_arm64 = 0xaa64;
inline constexpr std::uint16_t pe_64_bit = 0x20b;
inline constexpr std::uint64_t symbol_size = 18;

struct FileHeader {
  std::uint16_t machine = 0;
  std::uint16_t section_count = 0;
  std::uint32_t timestamp = 0;
  std::uint32_t symbols_offset = 0;
  std::uint32_t symbol_count = 0;
  std::uint16_t optional_header_size = 0;
  std::uint16_t characteristics = 0;
};

struct SectionHeader {
  std::array<char, 8> name = {};
  std::uint32_t virtual_size = 0;
  std::uint32_t address = 0;
  std::uint32_t size = 0;
  std::uint32_t offset = 0;
  std::uint32_t relocations_offset = 0;
  std::uint32_t line_numbers_offset = 0;
  std::uint16_t relocation_count = 0;
  std::uint16_t line_number_count = 0;
  std::uint32_t characteristics = 0;
};

}  // namespace fatbin::coff

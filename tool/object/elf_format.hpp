// The records of 64-bit little-endian ELF, with the field order of the System V ABI.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace fatbin::elf {

inline constexpr std::string_view magic = "\177ELF";
inline constexpr std::uint8_t class_32 = 1;
inline constexpr std::uint8_t class_64 = 2;
inline constexpr std::uint8_t little_endian = 1;
inline constexpr std::uint16_t type_relocatable = 1;
inline constexpr std::uint16_t type_executable = 2;
inline constexpr std::uint16_t type_shared = 3;
inline constexpr std::uint16_t machine_x86_64 = 62;
inline constexpr std::uint16_t machine_aarch64 = 183;
inline constexpr std::uint16_t machine_cuda = 190;

inline constexpr std::uint32_t section_null = 0;
inline constexpr std::uint32_t section_progbits = 1;
inline constexpr std::uint32_t section_symtab = 2;
inline constexpr std::uint32_t section_strtab = 3;
inline constexpr std::uint32_t section_rela = 4;
inline constexpr std::uint32_t section_dynamic = 6;
inline constexpr std::uint32_t section_note = 7;
inline constexpr std::uint32_t section_nobits = 8;
inline constexpr std::uint32_t section_rel = 9;
inline constexpr std::uint32_t section_dynsym = 11;
inline constexpr std::uint32_t section_init_array = 14;
inline constexpr std::uint32_t section_symtab_indices = 18;
inline constexpr std::uint32_t section_relr = 19;

inline constexpr std::uint8_t symbol_function = 2;
inline constexpr std::uint8_t symbol_section = 3;

inline constexpr std::uint64_t flag_allocated = 2;
inline constexpr std::uint64_t flag_executable = 4;

inline constexpr std::uint32_t segment_load = 1;
inline constexpr std::uint32_t segment_note = 4;
inline constexpr std::uint32_t segment_table = 6;
inline constexpr std::uint32_t segment_tls = 7;

struct FileHeader {
  std::array<char, 4> magic = {'\177', 'E', 'L', 'F'};
  std::uint8_t file_class = class_64;
  std::uint8_t byte_order = little_endian;
  std::uint8_t ident_version = 1;
  std::uint8_t os_abi = 0;
  std::uint8_t abi_version = 0;
  std::array<std::uint8_t, 7> padding = {};
  std::uint16_t type = type_relocatable;
  std::uint16_t machine = 0;
  std::uint32_t version = 1;
  std::uint64_t entry = 0;
  std::uint64_t segments_offset = 0;
  std::uint64_t sections_offset = 0;
  std::uint32_t flags = 0;
  std::uint16_t header_size = 64;
  std::uint16_t segment_header_size = 0;
  std::uint16_t segment_count = 0;
  std::uint16_t section_header_size = 64;
  std::uint16_t section_count = 0;
  std::uint16_t section_names_index = 0;
};

struct SectionHeader {
  std::uint32_t name = 0;
  std::uint32_t type = section_null;
  std::uint64_t flags = 0;
  std::uint64_t address = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  std::uint32_t link = 0;
  std::uint32_t info = 0;
  std::uint64_t alignment = 0;
  std::uint64_t entry_size = 0;
};

struct Segment {
  std::uint32_t type = 0;
  std::uint32_t flags = 0;
  std::uint64_t offset = 0;
  std::uint64_t address = 0;
  std::uint64_t physical_address = 0;
  std::uint64_t file_size = 0;
  std::uint64_t memory_size = 0;
  std::uint64_t alignment = 0;
};

struct Symbol {
  std::uint32_t name = 0;
  std::uint8_t info = 0;
  std::uint8_t other = 0;
  std::uint16_t section = 0;
  std::uint64_t value = 0;
  std::uint64_t size = 0;
};

struct Relocation {
  std::uint64_t offset = 0;
  std::uint32_t type = 0;
  std::uint32_t symbol = 0;
  std::int64_t addend = 0;
};

}  // namespace fatbin::elf

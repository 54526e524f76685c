#include "object/coff_reader.hpp"

#include <algorithm>

#include "object/coff_format.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace fatbin {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t pe_pointer_offset = 0x3c;

/// A long name is `/` and its offset in the string table, or `//` and a larger one in base 64.
std::optional<std::uint64_t> long_name_offset(std::string_view name) {
  if (!consume(name, "//")) {
    return consume(name, "/") ? parse_number(name) : std::nullopt;
  }
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::uint64_t offset = 0;
  for (const char digit : name) {
    if (!contains(digits, {&digit, 1})) {
      return std::nullopt;
    }
    offset = (offset * digits.size()) + digits.find(digit);
  }
  return offset;
}

bool is_big_object(Bytes file) {
  return file.starts_with("\0\0\xff\xff\2\0"sv) && file.size() > 16 &&
         file.substr(12, 4) == "\xc7\xa1\xba\xd1";
}

}  // namespace

CoffTables locate_coff_tables(Bytes file) {
  if (is_big_object(file)) {
    const auto [section_count, symbols_offset, symbol_count] =
        load<std::array<std::uint32_t, 3>>(file, 44);
    return {56, section_count, 48, symbols_offset, symbol_count, coff::symbol_size + 2};
  }
  const std::uint64_t start =
      is_pe(file) ? std::uint64_t{load<std::uint32_t>(file, pe_pointer_offset)} + 4 : 0;
  const auto header = load<coff::FileHeader>(file, start);
  return {start + sizeof header + header.optional_header_size,
          header.section_count,
          start + offsetof(coff::FileHeader, symbols_offset),
          header.symbols_offset,
          header.symbol_count,
          coff::symbol_size};
}

/// Text can start with "MZ" too, but does not point to the signature.
bool is_pe(Bytes file) {
  if (!file.starts_with("MZ") || file.size() < pe_pointer_offset + 4) {
    return false;
  }
  const auto signature = load<std::uint32_t>(file, pe_pointer_offset);
  return signature < file.size() && file.substr(signature).starts_with("PE\0\0"sv);
}

std::uint64_t pe_optional_header(Bytes file) {
  return std::uint64_t{load<std::uint32_t>(file, pe_pointer_offset)} + 4 + sizeof(coff::FileHeader);
}

bool is_coff(Bytes file) {
  if (file.size() < sizeof(coff::FileHeader)) {
    return false;
  }
  const auto header = load<coff::FileHeader>(file);
  const bool known = header.machine == coff::machine_x64 || header.machine == coff::machine_arm64;
  return (known && header.optional_header_size == 0) || is_pe(file) || is_big_object(file);
}

std::vector<Section> read_coff_sections(Bytes file) {
  const CoffTables tables = locate_coff_tables(file);
  std::vector<Section> sections;
  for (std::uint64_t index = 0; index < tables.section_count; ++index) {
    const std::uint64_t offset = tables.sections_offset + (index * sizeof(coff::SectionHeader));
    const auto header = load<coff::SectionHeader>(file, offset);
    if (header.offset == 0) {
      continue;
    }
    std::string_view name = c_string(slice(file, offset, header.name.size()));
    if (const auto position = long_name_offset(name)) {
      name = section_name(file, tables.strings_offset() + *position);
    }
    const std::uint32_t size =
        is_pe(file) ? std::min(header.size, header.virtual_size) : header.size;
    sections.push_back({name, slice(file, header.offset, size)});
  }
  return sections;
}

}  // namespace fatbin

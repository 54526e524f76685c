#include "image/tileir.hpp"

#include <algorithm>

#include "support/error.hpp"

namespace fatbin {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t header_size = 12;

/// LEB128. Five bytes cover all that a fatbin can hold.
std::uint64_t take_number(Bytes file, std::uint64_t& offset) {
  std::uint64_t number = 0;
  for (unsigned shift = 0; shift < 35 && offset < file.size(); shift += 7) {
    const auto byte = load<std::uint8_t>(file, offset++);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) {
      break;
    }
  }
  return number;
}

/// The offset after the end marker, unless the file ends before it.
std::optional<std::uint64_t> find_end(Bytes file) {
  constexpr unsigned is_aligned = 0x80;
  for (std::uint64_t offset = header_size; offset < file.size();) {
    const auto section = load<std::uint8_t>(file, offset++);
    if (section == 0) {
      return offset;
    }
    const std::uint64_t length = take_number(file, offset);
    const std::uint64_t alignment = (section & is_aligned) != 0 ? take_number(file, offset) : 1;
    offset = align_up(offset, std::max<std::uint64_t>(alignment, 1)) + length;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Version> tileir_version(Bytes file) {
  if (file.size() < 14 || !file.starts_with("\x7fTileIR\0"sv)) {
    return std::nullopt;
  }
  return Version{load<std::uint8_t>(file, 8), load<std::uint8_t>(file, 9)};
}

void verify_tileir(Bytes file) {
  if (!tileir_version(file)) {
    throw Error("not Tile IR bytecode; the text form cannot be used");
  }
  if (!find_end(file)) {
    throw Error("the Tile IR bytecode is cut short");
  }
}

Bytes unpadded_tileir(Bytes padded) {
  const std::uint64_t end = find_end(padded).value_or(padded.size());
  return is_padding(padded, end) ? padded.substr(0, end) : padded;
}

}  // namespace fatbin

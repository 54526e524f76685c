#pragma once

#include <string_view>

#include "support/bytes.hpp"

namespace fatbin {

/// A section of an ELF, COFF or PE file. Both parts point into the file.
struct Section {
  std::string_view name;
  Bytes content;
};

/// The name at `offset` of a string table, cut to a length that covers all names we look for.
/// Without the cut, many sections that share one long name would take quadratic time.
inline std::string_view section_name(Bytes table, std::uint64_t offset) {
  slice(table, offset, 0);
  return c_string(table.substr(offset, 64));
}

}  // namespace fatbin

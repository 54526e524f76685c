// The JSON file that names the fatbins of a matrix. See docs/tool.md.
#pragma once

#include <string>
#include <vector>

#include "support/bytes.hpp"
#include "support/text.hpp"

namespace fatbin {

struct VariantList {
  struct Variant {
    /// One for each macro.
    Strings values;
    /// As this process can open it.
    std::string path;
  };

  Strings macros;
  /// At least one, and no two with the same values.
  std::vector<Variant> variants;

  /// Such as `T=float TILE=64`.
  [[nodiscard]] std::string describe(const Variant& variant) const;
};

/// No image and no host file starts like one.
bool is_variant_list(Bytes file);
/// The files that it names are relative to `path`, and are not opened.
VariantList read_variant_list(Bytes file, const std::string& path);

}  // namespace fatbin

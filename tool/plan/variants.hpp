#pragma once

#include "plan/keywords.hpp"

namespace fatbin::plan {

/// The matrix of a fatbin's variants. It has no macros if there are none.
struct Variants {
  Strings macros = {};
  /// The values of each variant, one for each macro.
  std::vector<Strings> rows = {};
  Strings warnings = {};

  /// The text of a VARIANTS_FILE. An error starts with `path` and the line.
  static Variants read_file(std::string_view text, const std::string& path);

  /// Takes in each VARIANT and EXCLUDE_VARIANT.
  void apply(const Keywords& keywords);
  /// Names for files. Each depends on no other variant, and differs from theirs in more than case.
  [[nodiscard]] Strings keys() const;
  /// The JSON that names their files.
  [[nodiscard]] std::string list(const std::string& stem, std::string_view extension) const;
  /// The macros are in a header and not on the command line, since nvcc reads CUDA's own headers
  /// before it, and those have names like T.
  [[nodiscard]] std::string header(const Strings& row) const;
};

}  // namespace fatbin::plan

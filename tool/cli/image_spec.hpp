#pragma once

#include <optional>
#include <string>

#include "image/kind.hpp"

namespace fatbin {

/// One value of `--image`, `--image2` or `--image3`.
struct ImageSpec {
  Kind kind;
  /// Absent for `--image2`, and for `sm=auto`.
  std::optional<Arch> arch;
  std::string file;

  static ImageSpec parse(std::string_view option, std::string_view value);
};

}  // namespace fatbin

#pragma once

#include "support/text.hpp"

namespace fatbin {

/// What an image offers to its program and to a link, and what it asks of a link.
struct ImageSymbols {
  Strings kernels = {};
  /// The kernels with external linkage. Only these can be the same kernel in two modules.
  Strings public_kernels = {};
  /// Variables, and functions with external linkage.
  Strings definitions = {};
  /// Functions that it uses and does not define, unless they are weak.
  Strings missing_functions = {};
};

}  // namespace fatbin

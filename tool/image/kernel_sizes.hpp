#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace fatbin {

/// What the bytes of a decoded image are spent on.
struct KernelSizes {
  /// The bytes that each kernel has to itself. The symbols point into the image.
  std::map<std::string_view, std::uint64_t> kernels;
  /// Device functions, variables and debug data.
  std::uint64_t shared = 0;
};

}  // namespace fatbin

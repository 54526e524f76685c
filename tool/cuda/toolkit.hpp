#pragma once

#include <cstdint>

#include "support/text.hpp"

namespace fatbin {

/// The folders where a CUDA toolkit may be, the likeliest first.
Strings toolkit_roots();
/// Does the nvcc of any of them compile for the GPU `sm`?
bool toolkit_knows_gpu(std::uint32_t sm);

}  // namespace fatbin

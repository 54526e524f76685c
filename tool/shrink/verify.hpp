#pragma once

#include "shrink/options.hpp"
#include "support/bytes.hpp"

namespace fatbin {

/// Reads `after` afresh, and throws unless each listed GPU gets the same images from it as from
/// `before`, and each wrapper leads to the same container. Gives the bytes that containers freed.
std::uint64_t verify_shrunk(const Blob& before, const Blob& after, const ShrinkOptions& options);

}  // namespace fatbin

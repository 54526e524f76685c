#pragma once

#include "shrink/destinations.hpp"
#include "shrink/outcome.hpp"

namespace fatbin {

/// Shrinks files and wheels in parallel. One that fails keeps its old form, and stops no other.
std::vector<Outcome> shrink_all(const Destinations& destinations, const ShrinkOptions& options);

}  // namespace fatbin

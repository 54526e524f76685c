#pragma once

#include "shrink/destinations.hpp"
#include "shrink/options.hpp"
#include "shrink/outcome.hpp"
#include "shrink/replacements.hpp"

namespace fatbin {

/// Shrinks and verifies files and wheels in parallel. It changes no file, but adds each result to
/// `replacements`.
std::vector<Outcome> shrink_all(const Destinations& destinations, const ShrinkOptions& options,
                                Replacements& replacements);

}  // namespace fatbin

#pragma once

#include "rewrite/destinations.hpp"
#include "rewrite/replacements.hpp"
#include "shrink/options.hpp"
#include "shrink/outcome.hpp"

namespace fatbin {

/// Shrinks and verifies files and wheels in parallel. It changes no file, but adds each result to
/// `replacements`.
std::vector<Outcome> shrink_all(const Destinations& destinations, const ShrinkOptions& options,
                                Replacements& replacements);

}  // namespace fatbin

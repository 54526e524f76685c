// The policy of `shrink --strip`.
#pragma once

#include "rewrite/plan.hpp"
#include "shrink/options.hpp"

namespace fatbin {

/// The uncompressed entry without its line tables and debug data. Nothing if it has none.
std::optional<Entry> stripped(const Entry& entry, Strip what);

/// Strips the images that `plan` keeps.
void plan_stripping(const std::vector<Container>& containers, Strip what, Plan& plan);

}  // namespace fatbin

// Containers outside CUDA's sections keep their places, since their program may have recorded them.
#pragma once

#include "object/edited_file.hpp"
#include "rewrite/plan.hpp"

namespace fatbin {

/// Rewrites those of a linked ELF file that `plan` prunes, with zeros up to their old ends. One
/// stays whole if anything refers to its inside. Gives the old bytes of those that have changed.
std::uint64_t prune_in_place(const Blob& file, const std::vector<Container>& containers,
                             const Plan& plan, EditedFile& edited);

}  // namespace fatbin

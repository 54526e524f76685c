#pragma once

#include <span>
#include <vector>

#include "container/entry.hpp"

namespace fatbin {

/// The images that the GPU `sm` could run, in the order in which the driver prefers them: machine
/// code, then PTX, then Tile IR; within a kind the most specific, and of equals the first.
/// Doubtful ones are among them; runs_on() tells which.
std::vector<const Entry*> images_for_gpu(std::span<const Entry> entries, std::uint32_t sm);

/// The image that a device link for `arch` takes, or null. It is a doubtful one only if there is
/// no other.
const Entry* image_for_link(std::span<const Entry> entries, Arch arch, bool lto);

/// Throws for a finished cubin, which nvlink would drop without a word.
void require_relocatable(const Entry& entry);

}  // namespace fatbin

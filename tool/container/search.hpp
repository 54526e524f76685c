// Finds containers among other data, where nothing but their own bytes marks them.
#pragma once

#include <functional>
#include <span>

#include "container/container.hpp"

namespace fatbin {

/// Programs that read or write containers hold their first bytes as constants, so this looks
/// further, and takes no empty container.
bool starts_real_container(Bytes data);

/// For data that starts_real_container(): is it a fatbin whose first entries lead exactly to its
/// end? That is no chance, so the search passes over it whole, even if it proves damaged.
bool entries_line_up(Bytes data);

/// Calls `found` for each container in `areas`, which are parts of `file`, in order and at any
/// alignment. What only starts like a container is skipped, and so is what lies within one.
void search_containers(const Blob& file, std::span<const Bytes> areas,
                       const std::function<void(std::size_t area, Container)>& found,
                       bool bare_too = false);

}  // namespace fatbin

// The entries of `--concat`, which compress several images of one kind as one stream.
// The tail is {u32 count, u32 tail size}, then each member's header and tail. In those headers,
// the field `header_size` holds the offset of the member's payload in the decoded stream.
#pragma once

#include <vector>

#include "container/entry.hpp"

namespace fatbin {

std::vector<Entry> read_group(const Entry& group);

/// Replaces uncompressed entries that are alike by groups, which still need to be compressed.
std::vector<Entry> form_groups(const std::vector<Entry>& entries, std::uint64_t flags,
                               std::size_t fewest_members);

}  // namespace fatbin

// Cubins and PTX without a container, among other data.
#pragma once

#include "container/container.hpp"

namespace fatbin {

/// Do the first bytes fit a cubin of 64 bits, or the `.version` line of PTX?
bool may_start_bare_image(Bytes data);

struct BareImage {
  /// A container that stands for it. Nothing if the data only starts like an image.
  std::optional<Container> container;
  /// The bytes that were looked at.
  std::uint64_t effort;
};
BareImage read_bare_image(const Blob& data);

/// Does a file start like a cubin, or like PTX after its comments?
bool is_bare_file(Bytes start);

}  // namespace fatbin

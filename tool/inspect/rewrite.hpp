// Writes the images of a file out again: each by itself, or as a smaller fatbin.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "container/container.hpp"
#include "container/pack_options.hpp"
#include "support/text.hpp"

namespace fatbin {

/// An empty list lets everything through.
struct ImageFilter {
  std::vector<Arch> architectures;
  Strings kinds = {};

  [[nodiscard]] bool accepts(const Entry& entry) const;
};

/// Writes `<stem of input>.<container>.sm_<arch>.<kind>` files into `folder`, and returns their
/// paths. An image that cannot be decoded is written as a fatbin of its own.
Strings extract_images(const std::vector<Container>& containers, const ImageFilter& filter,
                       const std::string& folder, const std::string& input);

/// Tile IR and unknown kinds are for no one architecture, and are always kept. It refuses to
/// take the last image from a container.
Rope repack(const std::vector<Container>& containers, const ImageFilter& keep,
            std::optional<CompressMode> mode);

}  // namespace fatbin

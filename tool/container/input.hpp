// Reads the files that users name, and is strict where NVIDIA's packer lets a mistake through.
#pragma once

#include <string>
#include <vector>

#include "container/container.hpp"
#include "container/host_file.hpp"
#include "container/packer.hpp"
#include "support/text.hpp"

namespace fatbin {

/// Checks that `file` holds a whole image of that kind which fits `label`. With no label, the
/// image's own architecture is taken. Doubts that need not stop a build go to `warnings`.
Image read_image(const Blob& file, Kind kind, std::optional<Arch> label, Strings& warnings);

/// The containers in a file of any supported type. A bare cubin, PTX or Tile IR file counts as a
/// container with that one image. So does OptiX IR with Search::everywhere; otherwise it is
/// refused.
std::vector<Container> read_any(const Blob& file, Search search = Search::known_sections);
std::vector<Container> read_any_file(const std::string& path,
                                     Search search = Search::known_sections);
/// `file` was read from `path`, beside which a thin archive has its members.
std::vector<Container> read_any_at(const std::string& path, const Blob& file, Search search);

/// A sentence for each image that the driver would never use, since an earlier one has its slot.
Strings shadowed_images(std::span<const Entry> entries);

}  // namespace fatbin

// Which images stay, and how they are stored.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "container/container.hpp"
#include "container/pack_options.hpp"

namespace fatbin {

struct ShrinkOptions {
  /// With none, every image stays.
  std::vector<std::uint32_t> gpus = {};
  bool keep_ptx = false;
  std::optional<CompressMode> mode = {};
  std::optional<Version> driver = {};
};

/// The images that the listed GPUs would or might use, in their order in the container.
std::vector<const Entry*> images_to_keep(const Container& container, const ShrinkOptions& options);

/// Does every listed GPU have machine code in the result of a device link? Otherwise the CUDA
/// runtime may link the inputs again.
bool needs_no_second_link(const Container& linked, const ShrinkOptions& options);

struct ContainerJob {
  const Container* container;
  /// It is an input of a device link whose result serves every listed GPU.
  bool left_over = false;
};

/// The new bytes of each container, which are never more than the old.
std::vector<Rope> shrink_containers(const std::vector<ContainerJob>& jobs,
                                    const ShrinkOptions& options);

}  // namespace fatbin

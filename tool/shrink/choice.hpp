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
  /// Put the containers of a linked file into a pack, with the effort of `pack_mode`.
  bool solid = false;
  /// For packs, which no driver reads, where it differs from `mode`.
  std::optional<CompressMode> pack_mode = {};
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

/// The modules of the pack that `containers` starts with. None if it starts with a fatbin.
std::span<const Container> modules_of_pack(std::span<const Container> containers);
/// A pack of version 1 stays, since its program may read no later one.
bool can_rewrite_pack(const Container& first_module);
/// A new pack with a module for each job.
Rope make_pack(const std::vector<ContainerJob>& jobs, const ShrinkOptions& options);
/// The new bytes of a pack with a job for each module, which are never more than the old.
Rope shrink_pack(const std::vector<ContainerJob>& jobs, const ShrinkOptions& options);

}  // namespace fatbin

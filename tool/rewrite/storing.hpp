// Makes the new bytes of containers and packs, as a plan has them.
#pragma once

#include "rewrite/plan.hpp"

namespace fatbin {

struct ContainerJob {
  const Container* container;
  /// Nothing but CUDA's registration refers to it.
  bool only_for_driver = false;
  /// Nothing follows it that would have to move.
  bool may_grow = false;
};

/// The new bytes of each container, which are no more than the old unless it may grow, or has new
/// images.
std::vector<Rope> shrink_containers(const std::vector<ContainerJob>& jobs, const Plan& plan);

/// The modules of the pack that `containers` starts with. None if it starts with a fatbin.
std::span<const Container> modules_of_pack(std::span<const Container> containers);
/// A pack of version 1 stays, since its program may read no later one.
bool can_rewrite_pack(const Container& first_module);
/// A new pack with a module for each job.
Rope make_pack(const std::vector<ContainerJob>& jobs, const Plan& plan);
/// The new bytes of a pack with a job for each module, which are more than the old only for new
/// images.
Rope shrink_pack(const std::vector<ContainerJob>& jobs, const Plan& plan);

}  // namespace fatbin

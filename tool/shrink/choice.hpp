// Decides which images of a file stay, before anything is written.
#pragma once

#include "inspect/device_code.hpp"
#include "rewrite/plan.hpp"
#include "shrink/options.hpp"

namespace fatbin {

/// Only its own program knows how a container outside CUDA's sections is read.
inline bool can_be_pruned(const Container& container) {
  return !container.among_other_data && !container.offloaded;
}

/// Throws if no listed GPU would get any kernel from the file.
Plan plan_for(const DeviceCode& code, const Subject& subject, const ShrinkOptions& options);

}  // namespace fatbin

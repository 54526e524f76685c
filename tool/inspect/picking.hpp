// Libraries such as cuBLAS hold containers that are each made for some GPUs, and pick among them
// at run time. No header says so, so it is told from how their containers differ.
// docs/troubleshooting.md gives the rules.
#pragma once

#include <optional>
#include <vector>

#include "container/container.hpp"

namespace fatbin {

struct Picking {
  /// The GPUs that its images were built for, in rising order.
  std::vector<std::uint32_t> gpus;
  /// For each container: is it made for all of these, and so needed on any GPU?
  std::vector<bool> general;

  /// Can the GPU `sm` do without that container?
  [[nodiscard]] bool spares(const std::vector<Container>& containers, std::size_t index,
                            std::uint32_t sm) const;
  /// Does it get code from most general containers, or from any if there are none?
  [[nodiscard]] bool serves_gpu(const std::vector<Container>& containers, std::uint32_t sm) const;
};

/// nvcc's device link leaves a small container without kernels, often for its default GPU alone.
bool is_link_stub(const Container& container);

/// Nothing for an ordinary file, in which every GPU needs every container.
std::optional<Picking> find_picking(const std::vector<Container>& containers);

inline bool picks_per_gpu(const std::vector<Container>& containers) {
  return find_picking(containers).has_value();
}

}  // namespace fatbin

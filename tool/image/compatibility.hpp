// Which GPUs and drivers can use an image. docs/inspecting.md lists these rules.
#pragma once

#include <cstdint>

#include "image/gpus.hpp"
#include "image/kind.hpp"

namespace fatbin {

/// In rising order. Doubtful is where NVIDIA promises nothing, or where its releases differ: such
/// an image must not be relied on, and must not be thrown away.
enum class Fit : std::uint8_t { no, doubtful, yes };

/// Does the driver run an image of this kind, built for `arch`, on the GPU `sm`?
Fit runs_on(Kind kind, Arch arch, std::uint32_t sm);
/// Do ptxas and nvlink make code for `target` from it?
Fit links_into(Kind kind, Arch arch, Arch target);
/// Is it of any use to the GPU `sm`, as it is or after a link? This is the question for pruning.
Fit serves(Kind kind, Arch arch, std::uint32_t sm);

struct GpuRange {
  std::uint32_t first = 1;
  std::uint32_t last = 0;

  [[nodiscard]] bool contains(std::uint32_t sm) const { return first <= sm && sm <= last; }
};

/// Holds every GPU that the image may serve, but can hold others between them.
GpuRange gpus_for(Kind kind, Arch arch);

/// The CUDA version of the oldest driver that can use such an image on the GPU `sm`.
Version oldest_driver_for(Kind kind, Version code_version, std::uint32_t sm);

inline constexpr Version first_driver_with_zstd = {12, 4};
/// The release that brought `--concat`.
inline constexpr Version first_driver_with_groups = {13, 4};

}  // namespace fatbin

// Which GPUs and drivers can use an image. docs/troubleshooting.md lists these rules.
#pragma once

#include <cstdint>

#include "image/arch.hpp"
#include "image/kind.hpp"

namespace fatbin {

struct GpuRange {
  std::uint32_t first = 1;
  std::uint32_t last = 0;

  [[nodiscard]] bool contains(std::uint32_t sm) const { return first <= sm && sm <= last; }
};

/// Empty for the kinds that the driver does not load.
GpuRange gpus_for(Kind kind, Arch arch);

/// The CUDA version of the oldest driver that can use such an image on the GPU `sm`.
Version oldest_driver_for(Kind kind, Version code_version, std::uint32_t sm);

inline constexpr Version first_driver_with_zstd = {12, 4};
/// The release that brought `--concat`.
inline constexpr Version first_driver_with_groups = {13, 4};

}  // namespace fatbin

#include "image/compatibility.hpp"

#include <algorithm>
#include <limits>

namespace fatbin {

GpuRange gpus_for(Kind kind, Arch arch) {
  if (kind != Kind::cubin && kind != Kind::ptx && kind != Kind::tileir) {
    return {};
  }
  if (arch.suffix == Arch::Suffix::exact) {
    return {arch.sm, arch.sm};
  }
  if (kind == Kind::cubin || arch.suffix == Arch::Suffix::family) {
    return {arch.sm, (arch.sm / 10 * 10) + 9};
  }
  return {arch.sm, std::numeric_limits<std::uint32_t>::max()};
}

Version oldest_driver_for(Kind kind, Version code_version, std::uint32_t sm) {
  if (kind == Kind::ptx) {
    // PTX ISA 7.x came with CUDA 11.x and 9.x with 13.x. CUDA 12.6 brought no new one.
    const bool after_gap = code_version.major == 8 && code_version.minor >= 6;
    return {code_version.major + 4, code_version.minor + (after_gap ? 1 : 0)};
  }
  if (kind == Kind::tileir) {
    const std::uint32_t minor_for_older_gpu = sm == 90 ? 3 : 2;
    return std::max(code_version, Version{13, sm >= 100 ? 1 : minor_for_older_gpu});
  }
  // Before CUDA 13, only sm_100 and newer used version 8 of the cubin format.
  if (kind == Kind::cubin && code_version >= Version{1, 8}) {
    return sm < 100 ? Version{13, 0} : Version{12, 8};
  }
  return {};
}

}  // namespace fatbin

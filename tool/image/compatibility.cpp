#include "image/compatibility.hpp"

#include <algorithm>
#include <limits>

namespace fatbin {
namespace {

constexpr std::uint32_t any_newer_gpu = std::numeric_limits<std::uint32_t>::max();

/// NVIDIA's promise that machine code runs on later GPUs of its family leaves out Tegra. nvlink
/// sets 88 apart in the same way.
bool stands_apart(std::uint32_t sm) {
  return sm == 32 || sm == 53 || sm == 62 || sm == 72 || sm == 87 || sm == 88;
}

/// Code that needs a link is compiled by it, and so has the range of PTX.
bool is_still_compiled(Kind kind) {
  return kind == Kind::ptx || kind == Kind::tileir || needs_link(kind);
}

/// The rule without its exceptions for machine code.
bool is_in_reach(Kind kind, Arch arch, std::uint32_t sm) {
  if (sm < arch.sm) {
    return false;
  }
  if (kind != Kind::cubin && arch.suffix == Arch::Suffix::none) {
    return true;
  }
  const std::uint32_t built_for = current_number(arch.sm);
  return arch.suffix == Arch::Suffix::exact ? current_number(sm) == built_for
                                            : current_number(sm) / 10 == built_for / 10;
}

/// nvlink 13.5 takes machine code across these lines, and nvlink 13.0 does not.
bool crosses_a_line(std::uint32_t built_for, std::uint32_t sm) {
  return built_for != sm &&
         (stands_apart(built_for) || stands_apart(sm) || current_number(built_for) != built_for);
}

}  // namespace

Fit runs_on(Kind kind, Arch arch, std::uint32_t sm) {
  if ((kind != Kind::cubin && kind != Kind::ptx && kind != Kind::tileir) ||
      !is_in_reach(kind, arch, sm)) {
    return Fit::no;
  }
  if (kind != Kind::cubin || !crosses_a_line(arch.sm, sm)) {
    return Fit::yes;
  }
  // Code for a Tegra never runs on a desktop GPU. NVIDIA does not say what 88 is.
  return stands_apart(arch.sm) && arch.sm != 88 && !stands_apart(sm) ? Fit::no : Fit::doubtful;
}

Fit links_into(Kind kind, Arch arch, Arch target) {
  // Up to 13.0, nvlink takes a cubin for 100a into one for 100, which then claims to run on 103.
  if ((kind != Kind::cubin && kind != Kind::ptx && !needs_link(kind)) ||
      !is_in_reach(kind, arch, target.sm) ||
      (arch.suffix == Arch::Suffix::exact && target.suffix != Arch::Suffix::exact)) {
    return Fit::no;
  }
  if (kind != Kind::cubin || !crosses_a_line(arch.sm, target.sm)) {
    return Fit::yes;
  }
  return arch.sm >= 80 ? Fit::doubtful : Fit::no;  // nvlink 13.5 knows no older Tegra.
}

Fit serves(Kind kind, Arch arch, std::uint32_t sm) {
  if (!is_known(kind)) {
    return Fit::doubtful;
  }
  return std::max(runs_on(kind, arch, sm), links_into(kind, arch, {sm, Arch::Suffix::exact}));
}

GpuRange gpus_for(Kind kind, Arch arch) {
  if (!is_known(kind)) {
    return {0, any_newer_gpu};
  }
  if (kind != Kind::cubin && !is_still_compiled(kind)) {
    return {};
  }
  if (arch.suffix == Arch::Suffix::exact) {
    return {arch.sm, current_number(arch.sm)};
  }
  if (kind == Kind::cubin || arch.suffix == Arch::Suffix::family) {
    return {arch.sm, (current_number(arch.sm) / 10 * 10) + 9};
  }
  return {arch.sm, any_newer_gpu};
}

Version oldest_driver_for(Kind kind, Version code_version, std::uint32_t sm) {
  if (kind == Kind::ptx && code_version.major == 6) {
    return {9 + (code_version.minor / 3), code_version.minor % 3};  // CUDA 9.0 to 10.2
  }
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

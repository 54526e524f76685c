// The GPUs that exist, and the ways in which people name them.
#pragma once

#include <span>
#include <vector>

#include "image/arch.hpp"

namespace fatbin {

struct GpuModel {
  std::uint32_t sm;
  /// The CUDA version of the first driver that knows it.
  Version first_driver;
  /// With commas between them. `#` stands for any digit.
  std::string_view products;
};

/// In rising order.
std::span<const GpuModel> real_gpus();
bool is_real_gpu(std::uint32_t sm);
[[noreturn]] void throw_no_such_gpu(std::uint32_t sm);

/// The number that the GPU `sm` has from CUDA 13 on, which renamed 101 to 110.
constexpr std::uint32_t current_number(std::uint32_t sm) { return sm == 101 ? 110 : sm; }
/// The numbers under which a driver of that version, or of any, may know the GPU; the current
/// first.
std::vector<std::uint32_t> numbers_of(std::uint32_t sm, std::optional<Version> driver = {});
/// For a GPU that the table lacks, a lower bound.
Version first_driver_for_gpu(std::uint32_t sm);

/// One item of a list of GPUs, and the kinds of code that a build makes for it.
struct GpuSpelling {
  Arch arch;
  bool real = true;
  bool with_ptx = false;
  /// It has `+PTX` or `-virtual`.
  bool asks_for_ptx = false;
  /// It is `native`, and has no `arch`.
  bool native = false;
};

/// Takes `86`, `8.6`, `sm_86`, `86-real`, `9.0+PTX`, `native`, `H100` and `RTX 4090` in any case,
/// with commas, semicolons or spaces between them. The GPUs need not exist.
std::vector<GpuSpelling> parse_gpus(std::string_view text);

/// Such as `sm_75, 80, 90`.
std::string list_gpus(std::span<const std::uint32_t> gpus);

}  // namespace fatbin

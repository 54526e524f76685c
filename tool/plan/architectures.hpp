#pragma once

#include <functional>

#include "toolkit/toolkit.hpp"

namespace fatbin::plan {

/// Called only where a toolkit is needed. It throws if there is none.
using ToolkitSource = std::function<const Toolkit&()>;

struct Architectures {
  /// Those that get machine code, and those that get PTX.
  Archs real = {};
  Archs ptx = {};
  /// The PTX that was asked for by name, as with `90-virtual`, and does not just come with `90`.
  Archs named_ptx = {};
  /// Machine code that is to be assembled from the PTX for another architecture.
  std::map<Arch, Arch> assembled_from = {};
  /// They come from `all` or `all-major`.
  bool is_all = false;

  /// Takes what `--gpu` takes, `all`, `all-major`, and `86-from-80`.
  static Architectures read(std::string_view spellings, const ToolkitSource& toolkit);

  [[nodiscard]] Archs all() const;
  /// As CUDA_ARCHITECTURES has them.
  [[nodiscard]] Strings spellings() const;
};

/// The spellings for the GPUs that the options of nvcc or clang choose, under any condition.
Strings architectures_in_options(const std::string& options);
/// The first such option, or nothing.
std::string option_that_chooses_gpus(const std::string& options);

/// Such as 90, 90a, 100f or 80+.
struct Pattern {
  Arch arch;
  bool and_later = false;

  static std::vector<Pattern> read(std::string_view spellings);

  /// What such code is built as where the project asks for `wanted`, if it serves that at all.
  [[nodiscard]] std::optional<Arch> serving(Arch wanted) const;
  /// Is `built` a GPU of the pattern, with at least its features?
  [[nodiscard]] bool covers(Arch built) const;
};

/// Machine code gets most features, and PTX serves most GPUs. No GPU is lost that the code
/// supports.
Architectures keep_supported(const std::vector<Pattern>& patterns, Architectures wanted);

}  // namespace fatbin::plan

#pragma once

#include "steps/front_end.hpp"

namespace fatbin {

/// Compiles CUDA C++ to PTX with clang.
struct ClangStep {
  Strings launcher;
  /// Sets this source's internal names apart from those of other sources.
  std::string label;
  /// The options that name the toolkit and the target.
  Strings platform;
  /// Where clang is the project's CUDA language, its own defaults hold. Elsewhere nvcc's do.
  bool is_language;

  void run(const FrontEndJob& job) const;
};

}  // namespace fatbin

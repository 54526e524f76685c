#pragma once

#include "cuda/nvrtc_options.hpp"
#include "steps/front_end.hpp"

namespace fatbin {

struct NvrtcStep {
  /// Empty to look for it.
  std::string library;
  std::string source;
  NvrtcOptions options;
  StepOutput output;
  /// With an empty path, none is written.
  Depfile depfile;
  /// Inputs beside the source and its headers.
  Strings kernels = {};
  Strings options_files = {};

  /// Takes those of nvcc's options that mean something without a host compiler.
  static NvrtcStep of(const FrontEndJob& job);

  void run() const;
};

}  // namespace fatbin

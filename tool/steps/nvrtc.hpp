#pragma once

#include "cuda/nvrtc_options.hpp"
#include "steps/step.hpp"

namespace fatbin {

struct NvrtcStep {
  /// Empty to look for it.
  std::string library;
  std::string source;
  NvrtcOptions options;
  StepOutput output;
  /// With an empty path, none is written.
  Depfile depfile;

  void run() const;
};

}  // namespace fatbin

#pragma once

#include <optional>

#include "image/arch.hpp"
#include "steps/compile_options.hpp"
#include "steps/step.hpp"

namespace fatbin {

/// nvlink drops an input that it cannot use and still succeeds. So this step picks each input's
/// image itself, refuses an input that has none, and hands over only the images that it picked.
struct NvlinkStep {
  std::string program;
  std::string nvcc;
  Strings inputs;
  /// Host libraries and objects, of which only the code from `nvcc -dc` counts.
  Strings archives = {};
  Arch arch;
  /// The folder with lib64/libnvvm.so, for link-time optimisation.
  std::optional<std::string> nvvm = {};
  std::optional<std::string> device_runtime = {};
  bool relocatable = false;
  /// PTX that was not asked for by name is left out if it cannot be made.
  bool may_give_up = false;
  CompileOptions options;
  Strings ptxas_options = {};
  Strings nvlink_options = {};
  /// A name that ends in `.ptx` asks for PTX.
  StepOutput output;

  void run() const;
};

/// Joins fatbins into one file of several containers.
void concatenate_fatbins(const Strings& inputs, const std::string& output);

}  // namespace fatbin

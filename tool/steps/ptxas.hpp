#pragma once

#include "image/arch.hpp"
#include "steps/compile_options.hpp"
#include "steps/step.hpp"

namespace fatbin {

/// Copies PTX that a person or another compiler wrote, in a form that ptxas and the driver accept.
void prepare_ptx(const std::string& source, Arch arch, const StepOutput& output);

/// If only the options make the code relocatable, this links it too, so that it can be loaded.
struct PtxasStep {
  std::string program;
  std::string nvcc;
  std::string ptx;
  Arch arch;
  CompileOptions options;
  Strings ptxas_options;
  StepOutput output;

  void run() const;
};

}  // namespace fatbin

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
  /// ccache and sccache keep its results. Other launchers are for compilers only.
  Strings launcher;
  std::string tool;
  StepOutput output;

  void run() const;
};

/// ccache does not know ptxas. So it is told that the tool is a compiler, with this option, and
/// that a record of ptxas's command and input is a preprocessed source.
inline constexpr std::string_view recorded_command_option = "--run-recorded-ptxas";
int run_recorded_ptxas(const std::string& record, const std::string& output);

}  // namespace fatbin

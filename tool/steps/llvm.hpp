#pragma once

#include "steps/compile_options.hpp"
#include "steps/step.hpp"

namespace fatbin {

struct LlvmTool {
  std::string program;
  Strings options;
};

/// Gives textual IR with what `source` uses of libdevice, set to the precision that nvcc would use.
void link_libdevice(const LlvmTool& llvm_link, const std::string& source,
                    const std::string& libdevice, const CompileOptions& options,
                    const StepOutput& output);

/// The options of llc for the arithmetic that nvcc would use.
Strings llc_options(const CompileOptions& options);

void run_llvm_tool(const LlvmTool& tool, const std::string& input, const StepOutput& output);

}  // namespace fatbin

#pragma once

#include "image/arch.hpp"
#include "steps/compile_options.hpp"
#include "steps/depfile.hpp"
#include "steps/step.hpp"

namespace fatbin {

/// One run of a compiler of CUDA C++.
struct FrontEndJob {
  std::string program;
  std::string source;
  Arch arch;
  Strings definitions;
  Strings include_folders;
  Strings system_folders;
  /// The plain types that are unsigned on the target: `char` and `wchar_t`.
  Strings unsigned_types;
  CompileOptions options;
  StepOutput output;
  Depfile depfile;
};

}  // namespace fatbin

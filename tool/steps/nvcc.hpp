#pragma once

#include "image/arch.hpp"
#include "steps/compile_options.hpp"
#include "steps/step.hpp"

namespace fatbin {

struct NvccStep {
  enum class Result : std::uint8_t { ptx, ltoir, ltoir_from_fatbin };

  Strings launcher;
  std::string program;
  std::string source;
  Arch arch;
  Result result;
  Strings definitions;
  Strings include_folders;
  CompileOptions options;
  StepOutput output;
  Depfile depfile;

  void run() const;
};

}  // namespace fatbin

#pragma once

#include "image/arch.hpp"
#include "steps/step.hpp"

namespace fatbin {

/// Copies PTX that a person or another compiler wrote, in a form that ptxas and the driver accept.
void prepare_ptx(const std::string& source, Arch arch, const StepOutput& output);

void assemble_ptx(const std::string& ptxas, const std::string& ptx, Arch arch,
                  const Strings& options, const StepOutput& output);

}  // namespace fatbin

// The stages that the CMake functions run. They are internal, and change with the package.
#pragma once

#include "cli/command.hpp"
#include "steps/compile_options.hpp"

namespace fatbin {

std::vector<Command> step_commands();
Command plan_command();
Command recorded_command();
Command pack_step_command();
Command embed_step_command();

/// Adds the options that CMake writes to a fatbin's `.options` files.
Options with_compile_settings(Options options);
/// Takes nvcc's flags out of the environment, so that no nvcc that we run reads them again.
CompileOptions::Settings take_compile_settings(const Arguments& arguments);

}  // namespace fatbin

#pragma once

#include <cstdint>

#include "steps/step.hpp"

namespace fatbin {

/// Checks beforehand what tileiras would refuse without a word, or with a misleading one.
struct TileirasStep {
  std::string program;
  std::string source;
  std::uint32_t sm;
  Strings options;
  Strings known_options;
  std::string newest_bytecode;
  /// The architecture is added to this name, and to one among the options.
  std::string remarks_file;
  StepOutput output;

  void run() const;
};

/// Those of the options that change the code, and so must reach the driver's JIT.
Strings tile_options_for_jit(const Strings& words);

}  // namespace fatbin

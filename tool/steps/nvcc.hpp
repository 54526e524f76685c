#pragma once

#include "steps/front_end.hpp"

namespace fatbin {

struct NvccStep {
  Strings launcher;
  /// Distinct for each source of each fatbin.
  std::string label;
  bool has_ltoir_phase;
  /// The PTX may be for OptiX, whose calls ptxas refuses.
  bool is_bare_ptx;

  void run(const FrontEndJob& job) const;
};

}  // namespace fatbin

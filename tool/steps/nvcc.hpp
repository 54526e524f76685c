#pragma once

#include "steps/front_end.hpp"

namespace fatbin {

struct NvccStep {
  Strings launcher;
  /// Distinct for each source of each fatbin.
  std::string label;
  /// The user's source, if the input is one of ours that includes it.
  std::string stands_for;
  bool has_ltoir_phase;
  /// The PTX may be for OptiX, whose calls ptxas refuses.
  bool is_bare_ptx;

  void run(const FrontEndJob& job) const;
};

}  // namespace fatbin

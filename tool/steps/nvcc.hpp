#pragma once

#include "steps/front_end.hpp"

namespace fatbin {

struct NvccStep {
  Strings launcher;
  /// Distinct for each source of each fatbin.
  std::string label;
  bool has_ltoir_phase;

  void run(const FrontEndJob& job) const;
};

}  // namespace fatbin

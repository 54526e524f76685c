#pragma once

#include <map>
#include <string>

#include "support/text.hpp"

namespace fatbin {

/// Options in nvcc's spelling, and what nvcc would derive from them for its later stages. This is
/// done here, not in CMake, because generator expressions hide the options until the build.
class CompileOptions {
 public:
  struct Precision {
    bool flushes_to_zero;
    bool exact_division;
    bool exact_roots;
  };

  explicit CompileOptions(const Strings& words);

  /// Without those that only ptxas acts on.
  [[nodiscard]] const Strings& for_nvcc() const { return nvcc_; }
  /// Also without those for the host's tools, which libraries pass on to any user.
  [[nodiscard]] const Strings& for_nvrtc() const { return nvrtc_; }
  [[nodiscard]] Strings for_ptxas() const;
  /// The part of for_ptxas() that changes the code, and so must reach the driver's JIT.
  [[nodiscard]] Strings for_jit() const;
  [[nodiscard]] Strings for_llc() const;
  /// What `--cicc-cmdline` stores with LTO IR.
  [[nodiscard]] std::string for_lto() const;

  [[nodiscard]] Precision precision() const;
  [[nodiscard]] bool debug() const { return has("-G") && value("-dopt") != "on"; }
  [[nodiscard]] bool line_info() const { return has("-lineinfo") || (has("-G") && !debug()); }

 private:
  [[nodiscard]] bool fast_math() const { return has("-use_fast_math"); }
  [[nodiscard]] bool has(const std::string& name) const { return values_.contains(name); }
  [[nodiscard]] std::string value(const std::string& name) const;

  Strings nvcc_;
  Strings nvrtc_;
  Strings ptxas_;
  /// By short name.
  std::map<std::string, std::string> values_;
};

}  // namespace fatbin

#pragma once

#include "plan/rule_writer.hpp"

namespace fatbin::plan {

/// What is made of one source for one architecture.
struct Compiled {
  /// The front end's result, which later stages and the driver's JIT take.
  std::string portable;
  /// Empty if the architecture gets no machine code.
  std::string cubin = {};
};

/// Adds the rules that compile and assemble the sources of a module.
class Compilation {
 public:
  Compilation(const Fatbin& fatbin, const Module& module, RuleWriter& rules);

  /// Null for a source that is compiled already.
  [[nodiscard]] const Compiled* of(const Source& source, Arch arch) const;
  /// The words that give a step the PTXAS_OPTIONS of the module.
  [[nodiscard]] Strings ptxas_words() const;
  /// The results of all runs of a front end.
  [[nodiscard]] const Strings& passes() const { return passes_; }

 private:
  [[nodiscard]] Strings layers_of(const Source& source) const;
  [[nodiscard]] Strings kernels_of(const Source& source) const;
  std::string compile(const Source& source, Arch arch);
  std::string compile_cuda(const Source& source, Arch arch);
  void instantiate_kernels(const Source& source, Arch arch, Rule& rule);
  std::string compile_llvm(const Source& source, Arch arch);
  std::string link_libdevice(const Source& source);
  std::string assemble(const Source& source, const std::string& portable, Arch arch);

  const Fatbin& fatbin_;
  const Module& module_;
  RuleWriter& rules_;
  std::map<std::pair<const Source*, Arch>, Compiled> compiled_;
  Strings passes_;
  std::set<std::string> shared_outputs_;
};

/// The options of tileiras, which the packer stores for the driver's JIT too.
Strings tileiras_words(const Fatbin& fatbin, const RuleWriter& rules);

}  // namespace fatbin::plan

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "steps/nvcc_options.hpp"
#include "support/text.hpp"

namespace fatbin {

/// All options of one source, in nvcc's spelling. They are gathered here, not in CMake, because
/// generator expressions, options files and the environment hide them until the build.
class CompileOptions {
 public:
  struct Settings {
    /// The items of a CMake list.
    Strings items = {};
    /// NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS.
    std::string before = {};
    std::string after = {};
    /// Does a device link follow, and does it optimise?
    bool linked = false;
    bool lto = false;
    /// May the items be clang's too, and is clang the project's CUDA language?
    bool for_clang = false;
    bool is_language = false;
    /// The keyword PTXAS_OPTIONS, whose level of optimisation overrules clang's.
    Strings ptxas_options = {};
  };

  struct Precision {
    bool flushes_to_zero;
    bool exact_division;
    bool exact_roots;
    bool fuses;
  };

  /// Throws for an option that would change the kind or the place of the result.
  explicit CompileOptions(const Settings& settings);

  /// Without those that choose GPUs or the kind of code, which the accessors below describe.
  /// One without a name is what clang's options imply for the later stages.
  [[nodiscard]] const std::vector<NvccOption>& all() const { return options_; }
  [[nodiscard]] std::optional<std::string> last(std::string_view name) const;
  [[nodiscard]] bool has(std::string_view name) const { return last(name).has_value(); }
  [[nodiscard]] const Strings& files() const { return files_; }
  /// The choices of GPUs in the environment and in options files, which CMake could not see.
  [[nodiscard]] const Strings& overruled() const { return overruled_; }

  [[nodiscard]] bool lto() const { return lto_; }
  [[nodiscard]] bool relocatable() const { return linked_ || asks_for_relocatable_; }
  /// The options make code that needs a link, and the build has none.
  [[nodiscard]] bool needs_own_link() const { return asks_for_relocatable_ && !linked_; }
  [[nodiscard]] Precision precision() const;
  [[nodiscard]] bool debug() const { return has("-G") && last("-dopt") != "on"; }
  [[nodiscard]] bool line_info() const { return has("-lineinfo") || (has("-G") && !debug()); }

 private:
  void add(const Strings& words, bool seen_by_cmake, int depth);
  void add_file(const std::string& path, int depth);
  void keep(NvccOption option);

  std::vector<NvccOption> options_;
  Strings files_;
  Strings overruled_;
  bool linked_;
  bool lto_;
  bool for_clang_;
  bool asks_for_relocatable_ = false;
};

}  // namespace fatbin

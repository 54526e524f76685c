#pragma once

#include <string>

#include "support/text.hpp"

namespace fatbin {

/// A Makefile rule that names the files which a compiler read.
struct Depfile {
  std::string path;
  /// The header that defines `__CUDA_ARCH_LIST__`, or empty.
  std::string arch_list = {};
  /// A folder for links that stand for the files whose names CMake and Ninja misread, or empty.
  std::string aliases = {};
  /// The list in which CMake's Makefiles gather headers, and never forget one; or empty.
  std::string known_headers = {};
  /// The output's name in the rule, or empty for its absolute path.
  std::string target = {};
  /// Does each input get an empty rule, so that Make goes on when one is gone?
  bool phony_inputs = false;

  /// Makes `output` depend on `inputs`. It depends on the list of architectures only if an input or
  /// an option mentions the macro, so that other sources are not compiled again when it changes.
  void write(const std::string& output, const Strings& inputs, const Strings& options) const;
};

/// The prerequisites in a compiler's Makefile rule.
Strings parse_depfile(std::string_view text);

}  // namespace fatbin

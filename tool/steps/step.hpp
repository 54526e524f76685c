// What the build steps share: running a program, and handing over its result.
#pragma once

#include <string>

#include "support/file.hpp"
#include "support/text.hpp"

namespace fatbin {

struct StepOutput {
  std::string path;
  /// Leave a file with the same content untouched, so that Ninja skips what depends on it.
  bool keep_unchanged = false;

  /// Where a program can write. The name is fixed, since tools record it in debug information.
  [[nodiscard]] TemporaryPath scratch(std::string_view suffix = ".new") const;
  void commit(const Blob& content) const;
};

/// The program's exit status. Throws if it cannot start.
int status_of(const Strings& command);
/// Throws if the program fails. Its diagnostics appear as it writes them.
void run_program(const Strings& command);

struct Depfile {
  std::string path;
  /// The header that defines `__CUDA_ARCH_LIST__`, or empty.
  std::string arch_list;

  /// Makes `output` depend on `inputs`. It depends on the list of architectures only if an input or
  /// an option mentions the macro, so that other sources are not compiled again when it changes.
  void write(const std::string& output, const Strings& inputs, const Strings& options) const;
};

/// The prerequisites in a compiler's Makefile rule.
Strings parse_depfile(std::string_view text);

}  // namespace fatbin

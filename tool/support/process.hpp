#pragma once

#include "support/text.hpp"

namespace fatbin {

/// The program's exit status. Throws if it cannot start.
int status_of(const Strings& command);
/// Throws if the program fails. Its diagnostics appear as it writes them.
void run_program(const Strings& command);

/// A run of a program whose messages must be read.
struct Transcript {
  Strings command;
  int status;
  std::string text;

  static Transcript of(const Strings& command, const std::string& scratch_folder = ".");

  /// Prints the messages, and throws if the program failed.
  void pass_on(std::string_view advice = "") const;
};

}  // namespace fatbin

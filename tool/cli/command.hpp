#pragma once

#include "cli/arguments.hpp"

namespace fatbin {

struct Command {
  enum class Operands : std::uint8_t { none, one, several };

  /// The words that select it; empty for the fatbinary command line.
  std::string_view name;
  std::string_view usage;
  std::string_view summary;
  Operands operands;
  Options options;
  /// Returns the exit status.
  int (*run)(const Arguments&);
  /// Does it take further options after `--`, for the program that it runs?
  bool passes_on = false;
  /// What the message about a missing operand asks for.
  std::string_view operand = "a file";
};

Command pack_command();
Command embed_command();
Command list_command();
Command diff_command();
Command extract_command();
Command repack_command();
Command shrink_command();
Command assemble_command();
Command check_command();
Command same_ptx_command();
Command nvrtc_command();
Command completion_command();
Command manual_command();

}  // namespace fatbin

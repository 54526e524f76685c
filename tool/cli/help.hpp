// What `--help`, the man page and the shells' completion are made from.
#pragma once

#include "cli/command.hpp"

namespace fatbin {

/// The commands that have a name and are not internal.
std::vector<Command> public_commands();
/// The packer, which has no name, and then those.
std::vector<Command> documented_commands();

/// Such as `fatbin check FILE [options]`.
std::string usage_of(const Command& command);
/// Such as `--output` and `-o`.
Strings spellings_of(const Option& option);
/// What a list of commands or options shows of a longer text. It has no full stop.
std::string_view first_sentence(std::string_view text);
std::string help_for(const Command& command);

/// For the commands that print one text, or write it to a file.
inline constexpr Option text_output_option = {"output", "o", "FILE",
                                              "Write to this file in place of standard output."};
void write_text_output(const Arguments& arguments, std::string text);

}  // namespace fatbin

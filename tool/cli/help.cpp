#include "cli/help.hpp"

#include "support/file.hpp"
#include "support/format.hpp"

namespace fatbin {
namespace {

constexpr std::size_t help_width = 80;

/// `text` in lines that fit a terminal. The first starts with `head`, and the others align with it.
std::string wrapped(std::string head, std::string_view text) {
  const std::size_t indent = head.size();
  std::string lines;
  std::string line = std::move(head);
  for (const std::string& word : split(text, " ")) {
    if (line.size() > indent && line.size() + 1 + word.size() > help_width) {
      lines += line + '\n';
      line.assign(indent, ' ');
    }
    line += (line.size() > indent ? " " : "") + word;
  }
  return lines + line + '\n';
}

}  // namespace

std::vector<Command> public_commands() {
  return {embed_command(),    list_command(),   diff_command(),       extract_command(),
          repack_command(),   shrink_command(), assemble_command(),   check_command(),
          same_ptx_command(), nvrtc_command(),  completion_command(), manual_command()};
}

std::vector<Command> documented_commands() {
  std::vector<Command> commands = public_commands();
  commands.insert(commands.begin(), pack_command());
  return commands;
}

std::string usage_of(const Command& command) {
  return formatted("fatbin {}{}{}", command.name, command.name.empty() ? "" : " ", command.usage);
}

Strings spellings_of(const Option& option) {
  Strings spellings = {formatted("--{}", option.name)};
  if (!option.short_name.empty()) {
    spellings.push_back(formatted("-{}", option.short_name));
  }
  return spellings;
}

std::string_view first_sentence(std::string_view text) {
  return text.substr(0, std::min(text.find(". "), text.size() - 1));
}

std::string help_for(const Command& command) {
  std::string text = wrapped("Usage: ", usage_of(command)) + '\n' + wrapped("", command.summary);
  if (command.name.empty()) {
    text += "\nOther commands, each with a --help of its own:\n";
    for (const Command& other : public_commands()) {
      text += wrapped(formatted("  fatbin {:<12}", other.name),
                      formatted("{}.", first_sentence(other.summary)));
    }
  }
  text += "\nOptions:\n";
  for (const Option& option : with_common_options(command.options)) {
    text +=
        formatted("  {}{}{}\n{}", join(spellings_of(option), ", "), option.value.empty() ? "" : " ",
                  option.value, wrapped("      ", option.help));
  }
  return text;
}

void write_text_output(const Arguments& arguments, std::string text) {
  if (!arguments.has("output") || arguments.value("output") == "-") {
    write_standard_output(text);
    return;
  }
  require_distinct(arguments.options_files(), {arguments.required("output")});
  write_file(arguments.required("output"), Rope(std::move(text)));
}

}  // namespace fatbin

// The man page, from the option tables.
#include "cli/help.hpp"
#include "embed/template.hpp"
#include "support/format.hpp"

namespace fatbin {
namespace {

/// Plain hyphens and quotes, so that a reader can search for an option and copy it.
std::string as_roff(std::string_view text) {
  const std::string escaped =
      replace_all(replace_all(replace_all(text, "\\", "\\e"), "-", "\\-"), "'", "\\(aq");
  return escaped.starts_with('.') ? "\\&" + escaped : escaped;
}

std::string options_as_roff(const Options& options) {
  Strings lines;
  for (const Option& option : options) {
    const std::string value =
        option.value.empty() ? "" : formatted(" \\fI{}\\fR", as_roff(option.value));
    lines.push_back(formatted(".TP\n\\fB{}\\fR{}\n{}", as_roff(join(spellings_of(option), ", ")),
                              value, as_roff(option.help)));
  }
  return join(lines, "\n");
}

int run_manual(const Arguments& arguments) {
  Strings usages;
  Strings sections;
  for (const Command& command : documented_commands()) {
    usages.push_back(as_roff(usage_of(command)));
    sections.push_back(formatted(".SS fatbin {}\n{}",
                                 as_roff(command.name.empty() ? "--create" : command.name),
                                 as_roff(command.summary)));
    if (!command.options.empty()) {
      sections.push_back(options_as_roff(command.options));
    }
  }
  write_text_output(arguments,
                    render("fatbin.1.in", {{"VERSION", FATBIN_VERSION},
                                           {"SYNOPSIS", join(usages, "\n.br\n")},
                                           {"COMMON", options_as_roff(with_common_options({}))},
                                           {"COMMANDS", join(sections, "\n")}}));
  return 0;
}

}  // namespace

Command manual_command() {
  return {"manual",
          "[-o FILE]",
          "Print the man page. To read it, run 'fatbin manual | man -l -'.",
          Command::Operands::none,
          {text_output_option},
          run_manual};
}

}  // namespace fatbin

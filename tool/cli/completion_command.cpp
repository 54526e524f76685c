// Completion for bash and zsh, from the option tables.
#include <algorithm>

#include "cli/help.hpp"
#include "embed/template.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

std::string quoted_for_shell(std::string_view text) {
  return formatted("'{}'", replace_all(text, "'", "'\\''"));
}

/// What may stand for one name in the help: itself, FILE, FOLDER, or nothing that a shell can know.
std::string offer_for(const std::string& name) {
  if (name == "FILE" || name == "PATH") {
    return "FILE";
  }
  const bool is_literal = std::ranges::none_of(name, [](char c) { return c >= 'A' && c <= 'Z'; });
  return name == "FOLDER" || (is_literal && name != "-" && name != "...") ? name : "";
}

/// The words that the templates complete a value from. A first word `,` says that the value has
/// several parts, so `kind=a|b,sm=ARCH,file=FILE` gives `, kind=a kind=b sm= file=FILE`.
std::string offers_for(std::string_view value) {
  // Brackets hold a part of some free text, such as a unit.
  const Strings parts = split(value.substr(0, value.find('[')), ",");
  Strings offers = parts.size() > 1 ? Strings{","} : Strings{};
  for (const std::string& part : parts) {
    const std::string key = part.substr(0, part.find('=') + 1);
    for (const std::string& name : split(part.substr(key.size()), "|")) {
      const std::string offer = key + offer_for(name);
      if (!offer.empty() && std::ranges::count(offers, offer) == 0) {
        offers.push_back(offer);
      }
    }
  }
  return join(offers, " ");
}

/// Operands are files, unless the usage starts with a fixed set.
std::string operand_offers(const Command& command) {
  if (command.operands == Command::Operands::none) {
    return "";
  }
  const std::string offers = offers_for(command.usage.substr(0, command.usage.find(' ')));
  return offers.empty() ? "FILE" : offers;
}

std::string bash_completion() {
  Strings names;
  Strings options;
  Strings offers;
  for (const Command& command : documented_commands()) {
    const std::string key = formatted("{}:", command.name);
    const auto row = [&](const std::string& word, const std::string& text) {
      return formatted("    [{}]={}", quoted_for_shell(key + word), quoted_for_shell(text));
    };
    Strings spellings;
    for (const Option& option : with_common_options(command.options)) {
      for (const std::string& spelling : spellings_of(option)) {
        spellings.push_back(spelling);
        if (!option.value.empty()) {
          offers.push_back(row(spelling, offers_for(option.value)));
        }
      }
    }
    options.push_back(row("", join(spellings, " ")));
    offers.push_back(row("", operand_offers(command)));
    if (!command.name.empty()) {
      names.emplace_back(command.name);
    }
  }
  return render("completion.bash.in", {{"COMMANDS", join(names, " ")},
                                       {"OPTIONS", join(options, "\n")},
                                       {"OFFERS", join(offers, "\n")}});
}

std::string zsh_description(std::string_view help) {
  std::string text(first_sentence(help));
  for (const std::string special : {"\\", "[", "]", ":"}) {
    text = replace_all(text, special, "\\" + special);
  }
  return text;
}

/// The specifications of one option for zsh's `_arguments`.
Strings zsh_specifications(const Option& option) {
  const Strings spellings = spellings_of(option);
  const bool repeats = option.count == Option::Count::many;
  Strings specifications;
  for (const std::string& spelling : spellings) {
    // fatbinary's -create beside --create is understood, but would only crowd the menu.
    const bool hidden = spelling == formatted("-{}", option.name);
    std::string text = formatted("{}{}{}", hidden ? "!" : "",
                                 repeats ? "*" : formatted("({})", join(spellings, " ")), spelling);
    if (!option.value.empty()) {
      text += repeats && spelling.size() == 2 ? "+" : "=";
    }
    text += formatted("[{}]", zsh_description(option.help));
    if (!option.value.empty()) {
      text += formatted(":{0}: _fatbin_value \"{0}\" {1}", option.value, offers_for(option.value));
    }
    specifications.push_back(text);
  }
  return specifications;
}

std::string zsh_completion() {
  Strings names;
  Strings cases;
  for (const Command& command : documented_commands()) {
    Strings specifications;
    for (const Option& option : with_common_options(command.options)) {
      extend(specifications, zsh_specifications(option));
    }
    if (command.operands != Command::Operands::none) {
      const bool several = command.operands == Command::Operands::several || command.passes_on;
      specifications.push_back(formatted("{}:operand: _fatbin_value operand {}", several ? "*" : "",
                                         operand_offers(command)));
    }
    std::string lines;
    for (const std::string& specification : specifications) {
      lines += formatted("      {}\n", quoted_for_shell(specification));
    }
    cases.push_back(
        formatted("    ({}) specifications=(\n{}    ) ;;", quoted_for_shell(command.name), lines));
    if (!command.name.empty()) {
      names.push_back("    " + quoted_for_shell(formatted("{}:{}", command.name,
                                                          zsh_description(command.summary))));
    }
  }
  return render("completion.zsh.in",
                {{"COMMANDS", join(names, "\n")}, {"CASES", join(cases, "\n")}});
}

int run_completion(const Arguments& arguments) {
  const std::string& shell = arguments.operands().front();
  if (shell != "bash" && shell != "zsh") {
    throw Error("there is completion for bash and zsh, but not for '{}'", printable(shell));
  }
  write_text_output(arguments, shell == "bash" ? bash_completion() : zsh_completion());
  return 0;
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .usage = "bash|zsh [-o FILE]",
          .summary =
              "Print a script that lets a shell complete these commands and their options. To load "
              "it in bash, run 'source <(fatbin completion bash)'. In zsh, do the same with zsh, "
              "after compinit.",
          .operands = Command::Operands::one,
          .options = {text_output_option},
          .run = run_completion,
          .operand = "a shell"};
}

}  // namespace fatbin

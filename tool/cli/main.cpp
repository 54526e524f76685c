#include <algorithm>
#include <new>

#include "cli/command.hpp"
#include "cli/help.hpp"
#include "cli/step_commands.hpp"
#include "image/gpus.hpp"
#include "steps/ptxas.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// Removes the command's name from the front of `words`.
Command take_command(Strings& words) {
  const std::size_t length = words.size() > 1 && words.front() == "step" ? 2 : 1;
  if (words.front() == recorded_command_option) {
    return recorded_command();
  }
  if (!words.front().starts_with('-')) {
    const std::string name = join(std::span(words).first(length), " ");
    for (const Command& command :
         length == 2 || name == "plan" ? step_commands() : public_commands()) {
      if (command.name == name) {
        words.erase(words.begin(), words.begin() + static_cast<std::ptrdiff_t>(length));
        return command;
      }
    }
  }
  return pack_command();
}

bool is_gpu_list(std::string_view word) {
  try {
    return !parse_gpus(word).empty();
  } catch (const Error&) {
    return false;
  }
}

void check_operands(const Command& command, const Arguments& arguments) {
  const Strings& operands = arguments.operands();
  const std::size_t most = command.operands == Command::Operands::one ? 1 : 0;
  for (const std::string& word : arguments.has("gpu") ? operands : Strings()) {
    if (std::error_code missing;
        !std::filesystem::exists(to_path(word), missing) && is_gpu_list(word)) {
      throw Error(
          "there is no file '{0}'; to name several GPUs, use commas or quotes, as in --gpu {1},{0}",
          word, arguments.values("gpu").back());
    }
  }
  if (command.operands != Command::Operands::several && operands.size() > most) {
    throw Error("stray word '{}'; {}", printable(operands[most]),
                operands[most].starts_with('#') ? "options files have no comments"
                                                : "--help lists the commands and options");
  }
  if (command.operands != Command::Operands::none && operands.empty()) {
    throw Error("name {}: {}", command.operand, usage_of(command));
  }
}

int run(Strings words) {
  if (words.empty()) {
    std::fputs(help_for(pack_command()).c_str(), stderr);
    return 1;
  }
  const Command command = take_command(words);
  const Arguments arguments(command.options, words, command.passes_on);
  if (arguments.has("help")) {
    write_standard_output(help_for(command));
    return 0;
  }
  check_operands(command, arguments);
  return command.run(arguments);
}

}  // namespace
}  // namespace fatbin

int main(int argc, char** argv) {
  try {
    fatbin::on_interruption(fatbin::remove_temporaries);
    return fatbin::run(fatbin::start_program(argc, argv));
  } catch (const std::bad_alloc&) {
    fatbin::report_error("out of memory");
  } catch (const std::exception& error) {
    fatbin::report_error(error.what());
  }
  return 1;
}

#include "steps/step.hpp"

#include <algorithm>
#include <set>
#include <system_error>

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

namespace fs = std::filesystem;

std::string escape_for_make(const std::string& path) {
  return replace_all(replace_all(replace_all(path, "$", "$$"), "#", "\\#"), " ", "\\ ");
}

bool mentions_arch_list(std::string_view text) {
  // Searching from the rare letter is many times faster than from the underscores.
  return contains(text, "H_LIST__") && contains(text, "__CUDA_ARCH_LIST__");
}

}  // namespace

TemporaryPath StepOutput::scratch(std::string_view suffix) const {
  const std::string name = path + std::string(suffix);
  fs::remove_all(to_path(name));  // A build that was killed may have left one.
  return TemporaryPath(name);
}

void StepOutput::commit(const Blob& content) const {
  if (!keep_unchanged || !fs::exists(to_path(path)) || read_file(path).bytes() != content.bytes()) {
    write_file(path, Rope(content));
  }
}

int status_of(const Strings& command) {
  try {
    return spawn(command);
  } catch (const std::system_error& failure) {
    throw Error("cannot run {}: {}", command.front(), failure.code().message());
  }
}

void run_program(const Strings& command) {
  if (const int status = status_of(command); status != 0) {
    throw Error("this command failed with status {}: {}", status, join(command, " "));
  }
}

void Depfile::write(const std::string& output, const Strings& inputs,
                    const Strings& options) const {
  std::set<std::string> files;
  for (const std::string& input : inputs) {
    files.insert(plain_path(input));
  }
  if (!arch_list.empty()) {
    std::erase_if(files, [&](const std::string& file) {
      return to_path(file).filename() == to_path(arch_list).filename();
    });
    if (std::ranges::any_of(options, mentions_arch_list) ||
        std::ranges::any_of(
            files, [](const auto& file) { return mentions_arch_list(read_file(file).bytes()); })) {
      files.insert(plain_path(arch_list));
    }
  }
  std::string rule = escape_for_make(plain_path(output)) + ":";
  for (const std::string& file : files) {
    rule += " \\\n  " + escape_for_make(file);
  }
  write_file(path, Rope(rule + "\n"));
}

Strings parse_depfile(std::string_view text) {
  const std::string rule = replace_all(clean_text(text), "\\\n", " ");
  Strings words(1);
  for (std::size_t at = 0; at < rule.size() && rule[at] != '\n'; ++at) {
    const std::string_view pair = std::string_view(rule).substr(at, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      words.back() += rule[++at];
    } else if (!is_space(rule[at])) {
      words.back() += rule[at];
    } else if (words.back().ends_with(':')) {
      words.assign(1, "");
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  std::erase(words, "");
  return words;
}

}  // namespace fatbin

#include "cli/arguments.hpp"

#include <algorithm>
#include <utility>

#include "support/error.hpp"
#include "support/file.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace fatbin {
namespace {

/// The option that `word` names, and the value if the word holds that too.
std::pair<Option, std::optional<std::string>> match(const Options& options, std::string_view word) {
  const std::size_t equals = word.find('=');
  std::string_view name = word.substr(1, equals - 1);
  const bool is_long = consume(name, "-");
  for (const Option& option : options) {
    if (!name.empty() && name == (is_long ? option.name : option.short_name)) {
      return {option, equals == std::string_view::npos
                          ? std::nullopt
                          : std::optional(std::string(word.substr(equals + 1)))};
    }
  }
  // As for any compiler, -DNAME and -Ifolder need no space.
  for (const Option& option : options) {
    if (option.count == Option::Count::many && option.short_name == word.substr(1, 1)) {
      return {option, std::string(word.substr(2))};
    }
  }
  throw Error("unknown option '{}'; --help lists the options", printable(word));
}

/// CMake writes these files, and cannot escape a line break in a user's text.
Strings read_lines(const std::string& path) {
  Strings lines = split(clean_text(read_file(path).bytes()), "\n");
  for (const std::string& line : lines) {
    if (!line.starts_with("--")) {
      throw Error("a definition, folder or option has a line break before '{}'; remove it",
                  printable(line));
    }
  }
  return lines;
}

}  // namespace

Options with_common_options(Options options) {
  options.push_back({"options-file", "optf", "FILE,...", "Read further options from these files.",
                     Option::Count::many});
  options.push_back({"help", "h", "", "Print the usage and the options."});
  return options;
}

Arguments::Arguments(const Options& options, const Strings& words, bool passes_on) {
  parse(with_common_options(options), words, 0);
  if (!passes_on) {
    extend(operands_, std::exchange(passed_on_, {}));
  }
}

void Arguments::parse(const Options& options, const Strings& words, int depth) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    if (*word == "--") {
      passed_on_.insert(passed_on_.end(), word + 1, words.end());
      return;
    }
    if (word->size() < 2 || word->front() != '-') {
      operands_.push_back(*word);
      continue;
    }
    auto [option, value] = match(options, *word);
    if (option.value.empty() && value) {
      throw Error("--{} takes no value, but got '{}'", option.name, printable(*value));
    }
    if (!option.value.empty() && !value) {
      if (++word == words.end()) {
        throw Error("--{} needs a value: {}", option.name, option.value);
      }
      value = *word;
    }
    if (option.name == "options-file") {
      for (const std::string& path : split_quoted_list(value.value_or(""))) {
        include(options, path, depth + 1);
      }
    } else if (option.name == "lines") {
      parse(options, read_lines(value.value_or("")), depth);
    } else {
      record(option, value.value_or(""));
    }
  }
}

void Arguments::include(const Options& options, const std::string& path, int depth) {
  if (depth > limits::options_file_depth) {
    throw Error("options files include one another in a loop, or more than {} deep",
                limits::options_file_depth);
  }
  const Blob file = read_file(options_files_.emplace_back(path), limits::options_file_bytes);
  about(path, [&] {
    included_bytes_ += std::max<std::uint64_t>(file.size(), 1024);
    if (included_bytes_ > limits::options_file_bytes) {
      throw Error("options files are limited to {} MiB in all", limits::options_file_bytes >> 20);
    }
    parse(options, split_options_file(file.bytes()), depth);
  });
}

void Arguments::record(const Option& option, std::string value) {
  if (option.count == Option::Count::once) {
    if (const auto earlier = this->value(option.name); earlier && *earlier != value) {
      warn(formatted("--{} is given more than once; the last value counts", option.name));
    }
    std::erase_if(given_, [&](const Given& other) { return other.option.name == option.name; });
  }
  given_.push_back({option, std::move(value)});
}

std::optional<std::string> Arguments::value(std::string_view name) const {
  const auto found =
      std::ranges::find(given_, name, [](const Given& given) { return given.option.name; });
  return found == given_.end() ? std::nullopt : std::optional(found->value);
}

std::string Arguments::required(std::string_view name) const {
  std::string text = value(name).value_or("");
  if (text.empty()) {
    throw Error("--{} is required; --help lists the options", name);
  }
  return text;
}

Strings Arguments::values(std::string_view name) const {
  Strings result;
  for (const Given& given : given_) {
    if (given.option.name == name) {
      result.push_back(given.value);
    }
  }
  return result;
}

Strings Arguments::list(std::string_view name) const {
  Strings items = split(join(values(name), ","), ",; ");
  if (items.empty() && has(name)) {
    throw Error("--{} needs at least one value", name);
  }
  return items;
}

Strings Arguments::cmake_list(std::string_view name) const {
  Strings items;
  for (const std::string& list : values(name)) {
    extend(items, split_cmake_list(list));
  }
  return items;
}

}  // namespace fatbin

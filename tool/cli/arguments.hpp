// One parser for every command, with fatbinary's rules: long names take two dashes and short names
// one, a value follows `=` or is the next word, and nothing is abbreviated.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/text.hpp"

namespace fatbin {

struct Option {
  enum class Count : std::uint8_t { once, many };

  std::string_view name;
  std::string_view short_name;
  /// What the help calls the value. Empty for a switch. The shells complete by it: FILE, PATH and
  /// FOLDER stand for those, and words in lower case for themselves, as in `kind=a|b,file=FILE`.
  std::string_view value;
  std::string_view help;
  Count count = Count::once;
};

using Options = std::vector<Option>;

/// Adds `--help` and `--options-file`, which every command has.
Options with_common_options(Options options);

class Arguments {
 public:
  struct Given {
    Option option;
    std::string value;
  };

  /// The words after `--` are operands, unless the command `passes_on` to another program.
  Arguments(const Options& options, const Strings& words, bool passes_on = false);

  [[nodiscard]] bool has(std::string_view name) const { return value(name).has_value(); }
  [[nodiscard]] std::optional<std::string> value(std::string_view name) const;
  [[nodiscard]] std::string required(std::string_view name) const;
  [[nodiscard]] Strings values(std::string_view name) const;
  /// The values of an option that takes comma-separated lists.
  [[nodiscard]] Strings list(std::string_view name) const;
  /// The items of a CMake list, which comes as one word so that any text survives the build tool.
  [[nodiscard]] Strings cmake_list(std::string_view name) const;
  /// In order. Of a repeated option that counts once, only the last is left.
  [[nodiscard]] const std::vector<Given>& given() const { return given_; }

  [[nodiscard]] const Strings& operands() const { return operands_; }
  /// The words after `--`.
  [[nodiscard]] const Strings& passed_on() const { return passed_on_; }
  /// The options files that were read, which are inputs of the command like any other.
  [[nodiscard]] const Strings& options_files() const { return options_files_; }

 private:
  void parse(const Options& options, const Strings& words, int depth);
  void include(const Options& options, const std::string& path, int depth);
  void record(const Option& option, std::string value);

  std::vector<Given> given_;
  Strings operands_;
  Strings passed_on_;
  Strings options_files_;
  std::uint64_t included_bytes_ = 0;
};

}  // namespace fatbin

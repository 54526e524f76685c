#pragma once

#include <functional>

#include "plan/request.hpp"

namespace fatbin::plan {

/// The arguments of one call of a CMake function, read as cmake_parse_arguments reads them.
class Keywords {
 public:
  struct Use {
    std::string keyword;
    Strings words;
  };

  /// The words that belong to no keyword are those of `positional`, if there is one.
  explicit Keywords(const Record& call, std::string_view positional = "");

  /// Such as `add_fatbin(k)`. Each message starts with it.
  [[nodiscard]] const std::string& subject() const { return subject_; }
  /// Is it there, with a value if it takes any?
  [[nodiscard]] bool has(std::string_view keyword) const { return values_.contains(keyword); }
  /// Is it there with nothing after it, or only with empty words?
  [[nodiscard]] bool is_empty(std::string_view keyword) const;
  /// A quoted list is several items, as for CMake's own commands.
  [[nodiscard]] const std::string& operator[](std::string_view keyword) const;
  [[nodiscard]] Strings list(std::string_view keyword) const;
  [[nodiscard]] const std::vector<Use>& uses() const { return uses_; }
  [[nodiscard]] const Strings& known() const { return known_; }

  /// A mistyped keyword after a list becomes an item of it, so the lists but for `unsearched` are
  /// searched for words in capitals that `is_known` does not take for a target or a file.
  void check(std::string_view unsearched = "",
             const std::function<bool(const std::string&)>& is_known = {}) const;
  /// Throws if one of the `keywords` is there.
  void refuse(std::string_view keywords, std::string_view reason) const;
  /// Throws unless the value is one of the `choices`, or empty.
  void choose(std::string_view keyword, std::string_view choices) const;
  /// Macros are often bare capitals, so only one that is nearly a keyword is doubted.
  [[nodiscard]] Strings doubts_about_definitions() const;

 private:
  [[noreturn]] void refuse_stray(const std::string& word) const;

  std::string subject_;
  Strings single_;
  Strings lists_;
  Strings known_;
  Strings strays_;
  std::vector<Use> uses_;
  std::map<std::string, std::string, std::less<>> values_;
};

}  // namespace fatbin::plan

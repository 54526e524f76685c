// What CMake has written down for the planner; see cmake/detail/collect.cmake. Each field is
// `KEY=value` and ends in a tab and a line break. One like `@kind=name` starts a record.
#pragma once

#include <deque>
#include <map>

#include "support/text.hpp"

namespace fatbin::plan {

/// As `if()` takes a value.
bool is_true(std::string_view value);

struct Record {
  std::string kind;
  std::string name;
  std::map<std::string, std::string, std::less<>> fields = {};

  /// Empty if it is not set.
  [[nodiscard]] const std::string& operator[](std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const { return !(*this)[key].empty(); }
  [[nodiscard]] bool is_on(std::string_view key) const { return is_true((*this)[key]); }
  [[nodiscard]] Strings list(std::string_view key) const;
};

class Request {
 public:
  explicit Request(std::string_view text);
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;

  /// Null if there is none.
  [[nodiscard]] Record* find(std::string_view kind, std::string_view name) const;
  /// Throws if there is none.
  [[nodiscard]] const Record& get(std::string_view kind, std::string_view name = "") const;
  [[nodiscard]] const Record& last() const { return records_.back(); }
  /// Each of these keeps their order.
  [[nodiscard]] std::vector<const Record*> all(std::string_view kind) const;
  [[nodiscard]] std::vector<const Record*> all(std::string_view kind, std::string_view name) const;

 private:
  std::deque<Record> records_;
  std::multimap<std::pair<std::string_view, std::string_view>, Record*> index_;
};

/// What one run of the planner leaves for the later ones of the same configure step.
class Memory {
 public:
  explicit Memory(std::string_view text = "");

  std::string& operator[](const std::string& key) { return values_[key]; }
  [[nodiscard]] Strings list(const std::string& key) const;
  void append(const std::string& key, const std::string& item) { values_[key] += item + ';'; }
  /// Gives 1 for the first call with this key, 2 for the second, and so on.
  std::uint32_t count(const std::string& key);
  [[nodiscard]] std::string text() const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace fatbin::plan

// The result of planning: commands for CMake to run, and the files that they expect.
#pragma once

#include <map>
#include <set>

#include "support/text.hpp"

namespace fatbin::plan {

/// Within a loop over variants, this stands for the key of each.
inline constexpr const char* variant_key = "\x1f";

struct Script {
  struct Call {
    std::string command;
    Strings arguments;
  };

  std::vector<Call> calls;
  /// By path. A file that has its text already stays untouched, so that nothing is built again.
  std::map<std::string, std::string> files;
  std::set<std::string> folders;

  void call(std::string command, Strings arguments) {
    calls.push_back({std::move(command), std::move(arguments)});
  }
  void set(const std::string& target, const std::string& property, const std::string& value) {
    call("set_property", {"TARGET", target, "PROPERTY", property, value});
  }
  void append(const std::string& target, const std::string& property, const std::string& value) {
    call("set_property", {"TARGET", target, "APPEND", "PROPERTY", property, value});
  }

  [[nodiscard]] std::string text() const;
};

}  // namespace fatbin::plan

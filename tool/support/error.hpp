#pragma once

#include <cstdio>
#include <stdexcept>
#include <string_view>

#include "support/format.hpp"

namespace fatbin {

/// A failure that the user can act on. The message is complete, so it is printed as it is.
class Error : public std::runtime_error {
 public:
  template <typename... Args>
  explicit Error(fmt::format_string<const Args&...> format, const Args&... arguments)
      : std::runtime_error(formatted<Args...>(format, arguments...)) {}
};

/// Runs `work`, and puts `subject` (usually a file name) in front of any Error that it throws.
template <typename Work>
auto about(std::string_view subject, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error("{}: {}", subject, error.what());
  }
}

void report_error(std::string_view message);
void warn(std::string_view message);

}  // namespace fatbin

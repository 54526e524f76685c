#pragma once

#include <fmt/format.h>

#include <string>

namespace fatbin {

std::string format_erased(fmt::string_view format, fmt::format_args arguments);

/// fmt::format, with its machinery compiled in one file. Header-only fmt would otherwise take
/// three quarters of the build.
template <typename... Args>
std::string formatted(fmt::format_string<const Args&...> format, const Args&... arguments) {
#if FMT_VERSION >= 100000
  return format_erased(format.get(), fmt::make_format_args(arguments...));
#else
  return format_erased(format, fmt::make_format_args(arguments...));
#endif
}

}  // namespace fatbin

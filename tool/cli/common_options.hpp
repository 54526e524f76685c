// The values of options that several commands take.
#pragma once

#include <optional>
#include <vector>

#include "cli/arguments.hpp"
#include "image/arch.hpp"
#include "support/error.hpp"

namespace fatbin {

inline std::vector<Arch> architectures(const Arguments& arguments, std::string_view option) {
  std::vector<Arch> result;
  for (const std::string& text : arguments.list(option)) {
    result.push_back(Arch::parse_any(text));
  }
  return result;
}

inline std::optional<Version> driver_version(const Arguments& arguments) {
  const auto text = arguments.value("driver");
  if (!text) {
    return std::nullopt;
  }
  const std::string with_minor = *text + ".0";
  std::string_view rest = with_minor;
  const auto version = Version::consume(rest);
  if (!version || version->major >= 100 || (!rest.empty() && !rest.starts_with('.'))) {
    throw Error("--driver takes the CUDA version that nvidia-smi shows, such as 12.4, not '{}'",
                *text);
  }
  return version;
}

}  // namespace fatbin

#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fatbin {

/// What an image was built for, such as 90, 90a or 100f.
struct Arch {
  /// In rising order of how closely the code is tied to one GPU.
  enum class Suffix : std::uint8_t { none, family, exact };

  std::uint32_t sm = 0;
  Suffix suffix = Suffix::none;

  /// Takes only the form that name() gives.
  static std::optional<Arch> parse(std::string_view text);

  [[nodiscard]] std::string name() const;
  auto operator<=>(const Arch&) const = default;
};

struct Version {
  std::uint32_t major = 0;
  std::uint32_t minor = 0;

  /// Removes `X.Y` from the front of `text` if it is there.
  static std::optional<Version> consume(std::string_view& text);

  [[nodiscard]] std::string name() const;
  auto operator<=>(const Version&) const = default;
};

}  // namespace fatbin

#include "image/arch.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

namespace fatbin {

std::optional<Arch> Arch::parse(std::string_view text) {
  const auto sm = consume_number(text);
  if (!sm || (!text.empty() && text != "a" && text != "f")) {
    return std::nullopt;
  }
  if (text.empty()) {
    return Arch{*sm};
  }
  return Arch{*sm, text == "a" ? Suffix::exact : Suffix::family};
}

std::string Arch::name() const {
  std::string text = std::to_string(sm);
  if (suffix != Suffix::none) {
    text += suffix == Suffix::exact ? 'a' : 'f';
  }
  return text;
}

std::optional<Version> Version::consume(std::string_view& text) {
  const auto major = consume_number(text);
  if (!major || !fatbin::consume(text, ".")) {
    return std::nullopt;
  }
  const auto minor = consume_number(text);
  return minor ? std::optional(Version{*major, *minor}) : std::nullopt;
}

std::string Version::name() const { return formatted("{}.{}", major, minor); }

}  // namespace fatbin

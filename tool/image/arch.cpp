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

Arch Arch::parse_any(std::string_view text) {
  std::string_view rest = text;
  if (!consume(rest, "sm_")) {
    consume(rest, "compute_");
  }
  const auto arch = parse(replace_all(rest, ".", ""));
  if (!arch || arch->sm < 10) {
    throw Error("'{}' is not an architecture; write it like 90, 90a, sm_90 or 9.0", text);
  }
  return *arch;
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

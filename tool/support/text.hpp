#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace fatbin {

using Strings = std::vector<std::string>;

inline constexpr std::string_view white_space = " \t\r\n\v\f";

constexpr bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word_character(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}
constexpr bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text.front()) && std::ranges::all_of(text, is_word_character);
}
constexpr bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

inline void extend(Strings& strings, const Strings& more) {
  strings.insert(strings.end(), more.begin(), more.end());
}

inline bool has(const Strings& strings, std::string_view item) {
  return std::ranges::find(strings, item) != strings.end();
}

/// Is `word` one of the `choices`, which have blanks between them?
bool is_one_of(std::string_view word, std::string_view choices);
Strings prefixed(std::string_view prefix, Strings strings);
/// Of equal ones, the first stays.
Strings distinct(Strings strings);
/// Sixteen hexadecimal digits that are the same on every machine. They guard against no attacker.
std::string fingerprint(std::string_view text);

/// The non-empty runs between any of the `separators`.
Strings split(std::string_view text, std::string_view separators);
std::string join(std::span<const std::string> parts, std::string_view separator);
std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
/// Changes only the letters of ASCII.
std::string lower_case(std::string_view text);
std::string upper_case(std::string_view text);

/// Removes `prefix` from the front of `text` if it is there.
bool consume(std::string_view& text, std::string_view prefix);
/// Removes a decimal number from the front of `text` if it is there.
std::optional<std::uint32_t> consume_number(std::string_view& text);
std::optional<std::uint32_t> parse_number(std::string_view text);

inline constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";

void refuse_utf16(std::string_view text);

/// Text as an editor saved it, without a byte order mark and with LF line ends.
std::string clean_text(std::string_view text);

/// For names from a file that go to a terminal: control characters become `?`.
std::string printable(std::string_view text);

}  // namespace fatbin

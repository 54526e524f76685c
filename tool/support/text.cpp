#include "support/text.hpp"

#include <charconv>
#include <set>

#include "support/error.hpp"

namespace fatbin {

bool is_one_of(std::string_view word, std::string_view choices) {
  for (std::size_t start = 0; start < choices.size();) {
    const std::size_t end = std::min(choices.find(' ', start), choices.size());
    if (choices.substr(start, end - start) == word) {
      return true;
    }
    start = end + 1;
  }
  return false;
}

Strings prefixed(std::string_view prefix, Strings strings) {
  for (std::string& text : strings) {
    text.insert(0, prefix);
  }
  return strings;
}

Strings distinct(Strings strings) {
  std::set<std::string> seen;
  std::erase_if(strings, [&](const std::string& text) { return !seen.insert(text).second; });
  return strings;
}

std::string fingerprint(std::string_view text) {
  // FNV-1a, and a last mix so that the first digits depend on the last bytes too.
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : text) {
    hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  }
  return formatted("{:016x}", (hash ^ (hash >> 32)) * 0x9e3779b97f4a7c15);
}

std::string upper_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  }
  return result;
}

Strings split(std::string_view text, std::string_view separators) {
  Strings parts;
  std::size_t start = text.find_first_not_of(separators);
  while (start != std::string_view::npos) {
    const std::size_t end = text.find_first_of(separators, start);
    parts.emplace_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return parts;
}

std::string join(std::span<const std::string> parts, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const std::string& part : parts) {
    text.append(before).append(part);
    before = separator;
  }
  return text;
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (auto at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return result;
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) {
    return false;
  }
  text.remove_prefix(prefix.size());
  return true;
}

std::optional<std::uint32_t> consume_number(std::string_view& text) {
  std::uint32_t value = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc()) {
    return std::nullopt;
  }
  text.remove_prefix(static_cast<std::size_t>(end - text.data()));
  return value;
}

std::optional<std::uint32_t> parse_number(std::string_view text) {
  const auto value = consume_number(text);
  return text.empty() ? value : std::nullopt;
}

void refuse_utf16(std::string_view text) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error("the text is UTF-16; save it as UTF-8");
  }
}

std::string clean_text(std::string_view text) {
  refuse_utf16(text);
  consume(text, byte_order_mark);
  return replace_all(text, "\r\n", "\n");
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    // Terminals also obey U+0080 to U+009F.
    if (byte >= 0x80 && byte < 0xa0 && result.ends_with('\xc2')) {
      result.back() = '?';
    } else {
      result += byte < ' ' || byte == 0x7f ? '?' : c;
    }
  }
  return result;
}

}  // namespace fatbin

#include "support/words.hpp"

#include <utility>

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {

Strings split_options_file(std::string_view text) {
  const std::string clean = clean_text(text);
  if (clean.find('\0') != std::string::npos) {
    throw Error("not an options file: it holds NUL bytes");
  }
  // Like fatbinary, this drops escaped quotes, and escaped blanks at either end of a word.
  Strings words;
  std::string blanks;
  bool in_word = false;
  bool quoted = false;
  bool escaped = false;
  for (const char c : clean) {
    if (c == '\\' && !escaped) {
      escaped = true;
      continue;
    }
    if (is_space(c) && !quoted) {
      in_word = in_word && escaped;
      blanks = in_word ? blanks + c : "";
    } else {
      if (!std::exchange(in_word, true)) {
        words.emplace_back();
      }
      words.back() += std::exchange(blanks, "");
      if (c == '"') {
        quoted = quoted == escaped;
      } else {
        words.back() += c;
      }
    }
    escaped = false;
  }
  if (quoted || escaped) {
    throw Error("{}", quoted ? "a double quote is not closed" : "the file ends in a backslash");
  }
  return words;
}

Strings split_quoted_list(std::string_view text) {
  Strings items(1);
  bool quoted = false;
  for (const char c : text) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == ',' && !quoted) {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  if (quoted) {
    throw Error("a double quote is not closed in '{}'", printable(text));
  }
  return items;
}

Strings split_cmake_list(std::string_view text, bool keep_empty) {
  Strings items(text.empty() ? 0 : 1);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == ';') {
      items.emplace_back();
    } else {
      items.back() += text.substr(at, 2) == "\\;" ? text[++at] : text[at];
    }
  }
  if (!keep_empty) {
    std::erase(items, "");
  }
  return items;
}

Strings split_command_line(std::string_view text) {
  Strings words;
  bool in_word = false;
  char quote = '\0';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == '\0' && is_space(c)) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) {
      words.emplace_back();
    }
    const std::string_view next = text.substr(at + 1, 1);
    const std::string_view special = on_windows ? "\"" : "\"\\$`";
    const bool escapes =
        (quote == '\0' && !on_windows) || (quote != '\'' && contains(special, next));
    if (c == '\\' && !next.empty() && escapes) {
      words.back() += text[++at];
    } else if (c == quote || (quote == '\0' && (c == '"' || c == '\''))) {
      quote = quote == '\0' ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

}  // namespace fatbin

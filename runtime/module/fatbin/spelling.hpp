// Reduces the ways to write a C++ name or type to one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace fatbin {
inline namespace module2 {
namespace detail {

using Strings = std::vector<std::string>;

/// With GCC, std::to_string and std::make_shared would keep a library from ever being closed.
template <typename Integer>
std::string decimal(Integer number) {
  char text[24];
  if constexpr (std::is_signed_v<Integer>) {
    std::snprintf(text, sizeof text, "%lld", static_cast<long long>(number));
  } else {
    std::snprintf(text, sizeof text, "%llu", static_cast<unsigned long long>(number));
  }
  return text;
}

inline bool starts_with(std::string_view text, std::string_view start) {
  return text.substr(0, start.size()) == start;
}

inline bool is_among(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

inline std::string join(const Strings& parts, const char* separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) {
    text += (i == 0 ? "" : separator) + parts[i];
  }
  return text;
}

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

inline bool is_in_word(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '$' ||
         static_cast<unsigned char>(c) >= 0x80;
}

inline int nesting_step(char c) {
  return c == '<' || c == '(' || c == '{' ? 1 : c == '>' || c == ')' || c == '}' ? -1 : 0;
}

inline Strings tokens_of(std::string_view text) {
  Strings tokens;
  for (size_t at = 0, length = 0; at < text.size(); at += length) {
    length = starts_with(text.substr(at), "::") ? 2 : 1;
    if (text[at] == '\'' && at + 2 < text.size() && text[at + 2] == '\'') {
      length = 3;
    }
    while (is_in_word(text[at]) && at + length < text.size() && is_in_word(text[at + length])) {
      ++length;
    }
    if (static_cast<unsigned char>(text[at]) > ' ') {
      tokens.emplace_back(text.substr(at, length));
    }
  }
  return tokens;
}

/// What a type of <cstdint> or <cstddef> stands for, or nothing.
inline std::string integer_behind(const std::string& alias) {
  const std::string wide = std::is_same_v<std::int64_t, long> ? "long" : "long long";
  const std::pair<const char*, std::string> types[] = {
      {"int8_t", "signed char"}, {"uint8_t", "unsigned char"},
      {"int16_t", "short"},      {"uint16_t", "unsigned short"},
      {"int32_t", "int"},        {"uint32_t", "unsigned"},
      {"int64_t", wide},         {"uint64_t", "unsigned " + wide},
      {"ptrdiff_t", wide},       {"size_t", "unsigned " + wide}};
  for (const auto& [name, type] : types) {
    if (alias == name) {
      return type;
    }
  }
  return "";
}

/// A number, truth value or character in decimal. Other tokens stay as they are.
inline std::string plain_literal(const std::string& token) {
  if (token == "true" || token == "false") {
    return token == "true" ? "1" : "0";
  }
  if (token.size() == 3 && token[0] == '\'') {
    return detail::decimal(static_cast<int>(token[1]));
  }
  if (!is_digit(token[0])) {
    return token;
  }
  char* suffix = nullptr;
  const unsigned long long value = std::strtoull(token.c_str(), &suffix, 0);
  const bool is_whole = std::string_view(suffix).find_first_not_of("uUlL") == std::string::npos;
  return is_whole ? detail::decimal(value) : token;
}

/// Leaves out what does not tell names apart: unnamed scopes, casts of numbers, and some keywords.
inline Strings essential_tokens(std::string_view text) {
  const Strings tokens = tokens_of(text);
  Strings kept;
  for (size_t i = 0; i < tokens.size(); ++i) {
    const auto ahead = [&](size_t by) { return i + by < tokens.size() ? tokens[i + by] : ""; };
    const std::string token = plain_literal(tokens[i]);
    if (token == "(" && ahead(1) == "anonymous" && ahead(2) == "namespace") {
      i += 4;
    } else if (ahead(1) == "::" && (starts_with(token, "_INTERNAL_") ||
                                    (token == "std" && !integer_behind(ahead(2)).empty()))) {
      i += 1;
    } else if (token == "::" &&
               (kept.empty() || is_among(kept.back(), {"<", ",", "(", "&", "const"}))) {
      continue;
    } else if (const std::string type = integer_behind(token);
               !type.empty() && (kept.empty() || kept.back() != "::")) {
      const Strings words = tokens_of(type);
      kept.insert(kept.end(), words.begin(), words.end());
    } else if (!is_among(token, {"struct", "class", "enum", "__restrict", "__restrict__"})) {
      if ((is_digit(token[0]) || token == "-") && !kept.empty() && kept.back() == ")") {
        for (int depth = 0; !kept.empty() && (depth += nesting_step(kept.back()[0])) < 0;) {
          kept.pop_back();
        }
        kept.resize(kept.empty() ? 0 : kept.size() - 1);
      }
      kept.push_back(token);
    }
  }
  return kept;
}

/// Turns `const T` into `T const`, as a demangler writes it.
inline void move_const_behind(Strings& tokens) {
  for (auto at = tokens.begin(); at != tokens.end(); ++at) {
    if (*at == "const" && (at == tokens.begin() || is_among(at[-1], {"<", ",", "("}))) {
      auto end = at + 1;
      for (int depth = 0; end != tokens.end(); depth += nesting_step((*end++)[0])) {
        if (depth == 0 && is_among(*end, {"*", "&", ",", ">", "(", ")", "["})) {
          break;
        }
      }
      std::rotate(at, at + 1, end);
    }
  }
}

inline bool is_integer_word(std::string_view word) {
  return is_among(word, {"signed", "unsigned", "char", "short", "int", "long"});
}

/// Gives `unsigned long` for `long unsigned int`.
inline std::string plain_integer(Strings::const_iterator first, Strings::const_iterator last) {
  const auto count = [&](const char* word) { return std::count(first, last, word); };
  const std::string sign = count("unsigned") ? "unsigned " : "";
  if (count("char")) {
    return count("signed") ? "signed char" : sign + "char";
  }
  if (count("long")) {
    return sign + (count("long") > 1 ? "long long" : "long");
  }
  return sign + (count("short") ? "short" : "int");
}

/// Two spellings of a name, or of a list of types, give the same text.
inline std::string canonical(std::string_view text) {
  Strings tokens = essential_tokens(text);
  move_const_behind(tokens);
  std::string result;
  for (auto at = tokens.cbegin(); at != tokens.cend();) {
    if (!result.empty() && is_in_word(result.back()) && is_in_word((*at)[0])) {
      result += ' ';
    }
    const auto end = std::find_if_not(at, tokens.cend(), is_integer_word);
    result += end == at ? *at : plain_integer(at, end);
    at = end == at ? at + 1 : end;
  }
  return result;
}

}  // namespace detail
}  // namespace module2
}  // namespace fatbin

// Cuts PTX into words.
#pragma once

#include <array>

#include "support/text.hpp"

namespace fatbin {

/// The position after the comment that starts at `at`, or `at` if none starts there.
inline std::size_t skip_comment(std::string_view text, std::size_t at) {
  if (text[at] != '/' || at + 1 == text.size()) {
    return at;
  }
  if (text[at + 1] == '/') {
    return std::min(text.find_first_of("\r\n", at), text.size());
  }
  if (text[at + 1] == '*') {
    const std::size_t end = text.find("*/", at + 1);  // fatbinary takes "/*/" as a whole comment.
    return end == std::string_view::npos ? text.size() : end + 2;
  }
  return at;
}

inline bool is_part_of_word(char c) {
  static constexpr auto table = [] {
    std::array<bool, 256> all{};
    for (std::size_t code = 0; code < 128; ++code) {
      const auto one = static_cast<char>(code);
      all[code] = is_word_character(one) || one == '.' || one == '$' || one == '%';
    }
    return all;
  }();
  return table[static_cast<unsigned char>(c)];
}

/// Yields the directives and names of PTX, without comments, strings and punctuation.
class Words {
 public:
  explicit Words(std::string_view text) : text_(text) {}

  /// Empty at the end.
  std::string_view next() {
    while (at_ < text_.size() && !is_part_of_word(text_[at_])) {
      skip_sign();
    }
    const std::size_t start = at_;
    while (at_ < text_.size() && is_part_of_word(text_[at_])) {
      ++at_;
    }
    return text_.substr(start, at_ - start);
  }

  /// Passes over what is in parentheses, if that comes next.
  void skip_parentheses() {
    if (const std::size_t at = text_.find_first_not_of(white_space, at_);
        at != std::string_view::npos && text_[at] == '(') {
      std::size_t open = 0;
      for (at_ = at; at_ < text_.size() && (at_ == at || open != 0); ++at_) {
        open += text_[at_] == '(' ? 1U : 0U;
        open -= text_[at_] == ')' ? 1U : 0U;
      }
    }
  }

  /// Passes over the rest of the outermost block, many times faster than word by word.
  void skip_block() {
    while (depth_ != 0 && at_ < text_.size()) {
      std::size_t nearest = text_.size();
      for (auto& [sign, place] : marks_) {
        place = place > at_ ? place : text_.find(sign, at_);
        nearest = std::min(nearest, place);
      }
      at_ = nearest;
      if (at_ < text_.size()) {
        skip_sign();
      }
    }
  }

  /// The position after the last outermost block that has been passed.
  [[nodiscard]] std::size_t end_of_block() const { return end_of_block_; }
  [[nodiscard]] bool in_block() const { return depth_ != 0; }

 private:
  void skip_sign() {
    if (text_[at_] == '"') {
      at_ = std::min(text_.find_first_of("\"\n", at_ + 1), text_.size() - 1) + 1;
    } else {
      count_brace(text_[at_]);
      at_ = std::max(skip_comment(text_, at_), at_ + 1);
    }
  }

  void count_brace(char c) {
    if (c == '{') {
      ++depth_;
    } else if (c == '}' && depth_ != 0) {
      --depth_;
      end_of_block_ = depth_ == 0 ? at_ + 1 : end_of_block_;
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  std::size_t end_of_block_ = 0;
  /// Where each sign that matters within a block comes next.
  std::array<std::pair<char, std::size_t>, 4> marks_ = {{{'{', 0}, {'}', 0}, {'"', 0}, {'/', 0}}};
};

/// The name that a declaration declares, after its types, sizes and attributes.
inline std::string_view declared_name(Words& words) {
  std::string_view word;
  do {
    words.skip_parentheses();
    word = words.next();
  } while (!word.empty() && (word.starts_with('.') || is_digit(word.front())));
  return word;
}

}  // namespace fatbin

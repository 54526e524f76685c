#include "image/ptx.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "image/ptx_words.hpp"
#include "support/bytes.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

/// Follows the braces and statements of PTX, to tell whether it may end where it does.
class Outline {
 public:
  explicit Outline(std::string_view text) : text_(text) {}

  void require_whole() {
    while (at_ < text_.size()) {
      const char c = text_[at_];
      if (c == '"') {
        skip_string();
      } else if (c == '/' || c == '#' || c == '@') {
        skip_remark();
      } else if (depth_ == 0 && is_part_of_word(c)) {
        read_word();
      } else {
        read_punctuation(c);
      }
    }
    if (depth_ != 0) {
      cut_off("block", block_);
    }
    if (unfinished_ != std::string_view::npos && !declares_function(text_.substr(unfinished_))) {
      cut_off("statement", unfinished_);
    }
  }

 private:
  /// ptxas lets such a declaration go without its semicolon.
  static bool declares_function(std::string_view statement) {
    Words words(statement);
    return words.next() == ".extern" && words.next() == ".func" && !words.next().empty() &&
           std::ranges::count(statement, '(') == std::ranges::count(statement, ')');
  }

  [[nodiscard]] auto line_of(std::size_t at) const {
    return 1 + std::ranges::count(text_.substr(0, at), '\n');
  }

  [[noreturn]] void cut_off(std::string_view what, std::size_t start) const {
    throw Error("damaged: the PTX is cut off in the {} that starts on line {}", what,
                line_of(start));
  }

  void skip_string() {
    const std::size_t end = text_.find('"', at_ + 1);  // ptxas knows no escapes.
    if (end == std::string_view::npos) {
      cut_off("string", at_);
    }
    at_ = end + 1;
  }

  /// Comments, the preprocessor's line marks, and the debug data of old compilers.
  void skip_remark() {
    const std::string_view rest = text_.substr(at_);
    if (rest.starts_with("/*")) {
      const std::size_t end = text_.find("*/", at_ + 2);
      if (end == std::string_view::npos) {
        cut_off("comment", at_);
      }
      at_ = end + 2;
    } else if (rest.starts_with("//") || rest.starts_with('#') || rest.starts_with("@@")) {
      at_ = std::min(text_.find('\n', at_), text_.size());
    } else if (++at_ == text_.size()) {
      cut_off("statement", at_);
    }
  }

  void read_word() {
    const std::size_t start = at_;
    while (at_ < text_.size() && is_part_of_word(text_[at_])) {
      ++at_;
    }
    const std::string_view word = text_.substr(start, at_ - start);
    const bool needs_no_end = word == ".version" || word == ".target" || word == ".address_size" ||
                              word == ".file" || word == ".loc";
    if (word.starts_with('.') && !needs_no_end) {
      unfinished_ = std::min(unfinished_, start);
    }
  }

  void read_punctuation(char c) {
    if (c == '{' && depth_++ == 0) {
      block_ = at_;
    } else if (c == '}' && depth_-- == 0) {
      throw Error("damaged: the '}}' on line {} of the PTX closes nothing", line_of(at_));
    }
    if (depth_ == 0 && c == '=') {
      in_initializer_ = true;
    } else if (depth_ == 0 && (c == ';' || (c == '}' && !in_initializer_))) {
      unfinished_ = std::string_view::npos;
      in_initializer_ = false;
    }
    ++at_;
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  /// Where the outermost block, and the statement outside any block that has not ended, start.
  std::size_t block_ = 0;
  std::size_t unfinished_ = std::string_view::npos;
  bool in_initializer_ = false;
};

}  // namespace

std::optional<Version> ptx_version(std::string_view text) {
  constexpr std::string_view directive = ".version";
  for (auto at = text.find(directive); at != std::string_view::npos; at = text.find(directive)) {
    text.remove_prefix(at + directive.size());
    text.remove_prefix(std::min(text.find_first_not_of(white_space), text.size()));
    if (const auto version = Version::consume(text)) {
      return version;
    }
  }
  return std::nullopt;
}

std::string ptx_optix_call(std::string_view text) {
  constexpr std::string_view prefix = "_optix_";
  Words words(contains(text, prefix) ? text : "");
  // OptiX's functions are called without a declaration, unlike a name of the module's own.
  std::set<std::string_view> declared;
  std::string_view previous;
  for (auto word = words.next(); !word.empty(); previous = std::exchange(word, words.next())) {
    if (word.starts_with(prefix) && declared.insert(word).second && words.in_block() &&
        !previous.starts_with('.')) {
      return std::string(word);
    }
  }
  return "";
}

std::optional<Arch> ptx_target(std::string_view text) {
  Words words(text);
  bool in_target = false;
  for (auto word = words.next(); !word.empty(); word = words.next()) {
    if (word.starts_with('.')) {
      in_target = word == ".target";
    } else if (in_target && (consume(word, "sm_") || consume(word, "compute_"))) {
      return Arch::parse(word);
    }
  }
  return std::nullopt;
}

Strings ptx_kernels(std::string_view text) {
  Strings names;
  Words words(text);
  std::string_view previous;
  for (auto word = words.next(); !word.empty(); word = words.next()) {
    if (word == ".entry" && previous != ".extern") {
      names.emplace_back(words.next());
    }
    previous = word;
  }
  // A kernel may be declared before it is defined.
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

ImageSymbols ptx_symbols(std::string_view text) {
  ImageSymbols symbols;
  std::set<std::string_view> declared;
  std::set<std::string_view> used;
  Words words(text);
  std::string_view previous;
  for (auto word = words.next(); !word.empty(); previous = std::exchange(word, words.next())) {
    const bool is_public = previous == ".visible" || previous == ".weak";
    if (words.in_block() || !word.starts_with('.')) {
      if (declared.contains(word)) {
        used.insert(word);
      }
    } else if (word == ".entry" && previous != ".extern") {
      symbols.kernels.emplace_back(declared_name(words));
      if (is_public) {
        symbols.public_kernels.push_back(symbols.kernels.back());
      }
    } else if (word == ".func") {
      const std::string_view name = declared_name(words);
      if (previous == ".extern") {
        declared.insert(name);
      } else if (is_public) {
        symbols.definitions.emplace_back(name);
      }
    } else if ((word == ".global" || word == ".const") && previous != ".extern" &&
               previous != ".ptr") {
      symbols.definitions.emplace_back(declared_name(words));
    }
  }
  for (const std::string& name : symbols.definitions) {
    used.erase(name);
  }
  symbols.missing_functions.assign(used.begin(), used.end());
  return symbols;
}

void verify_ptx(std::string_view text) {
  text = c_string(text);
  if (!ptx_version(text)) {
    throw Error("not PTX: there is no '.version X.Y'");
  }
  if (!ptx_target(text)) {
    throw Error("the PTX has no '.target'");
  }
  Outline(text).require_whole();
}

std::string compact_ptx(std::string_view text) {
  std::string result(text.size(), '\0');
  char* out = result.data();
  bool in_string = false;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    const char previous = at == 0 ? '\0' : text[at - 1];
    if (c == '"' && previous != '\\') {
      in_string = !in_string;
    }
    if (!in_string) {
      if (const std::size_t after = skip_comment(text, at); after != at) {
        at = after;
        continue;
      }
    }
    if (in_string || (c != ' ' && c != '\t') || !is_space(previous)) {
      *out++ = c;
    }
    ++at;
  }
  result.resize(static_cast<std::size_t>(out - result.data()));
  return result;
}

std::string assemblable_ptx(std::string_view text) {
  std::string result;
  for (const char c : clean_text(text)) {
    if (const auto byte = static_cast<unsigned char>(c); byte >= 0x80) {
      result += formatted("\\{:o}", byte);
    } else {
      result += c;
    }
  }
  return result;
}

}  // namespace fatbin

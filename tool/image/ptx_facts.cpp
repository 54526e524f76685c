#include <unordered_map>
#include <utility>

#include "image/facts.hpp"
#include "image/ptx_words.hpp"

namespace fatbin {
namespace {

using Functions = std::unordered_map<std::string_view, KernelFacts>;

/// Such a name depends on the source's folder, or on what else the module has.
bool is_made_up(std::string_view name) {
  if (name[0] != '$' && name[0] != '_' && name[0] != 'p') {
    return false;
  }
  return name.starts_with('$') || name.starts_with("__") || name.starts_with("prototype_") ||
         (name.starts_with("_Z") &&
          (contains(name, "_NS") || contains(name, "_SM_") || contains(name, "_GLOBAL__N_") ||
           contains(name, "_INTERNAL_")));
}

bool is_idle(std::string_view opcode) {
  const std::string_view stem = opcode.substr(0, opcode.find('.'));
  return stem.empty() || opcode.starts_with("ld.param") || opcode.starts_with("st.param") ||
         opcode.starts_with("st.local") ||
         is_one_of(stem, "mov cvta cvt add or setp call bra trap brkpt ret exit");
}

bool is_for_debuggers(std::string_view word) {
  return word.size() >= 4 && word[1] == (word[0] == '.' ? 'l' : 'L') &&
         (word == ".loc" || word.starts_with("$L__tmp") || word.starts_with("$L__func_"));
}

/// Fills in `code` and `body` from the text of a function. It can call only those before it.
class FunctionReader {
 public:
  FunctionReader(const Functions& earlier, KernelFacts& function)
      : earlier_(earlier), function_(function) {}

  void read(std::string_view text) {
    function_.body = Body::stub;
    for (std::size_t at = 0; at < text.size();) {
      const std::size_t start = at = text[at] == '\n' ? read_plain_lines(text, at) : at;
      while (at < text.size() && is_part_of_word(text[at])) {
        ++at;
      }
      if (const std::string_view word = text.substr(start, at - start); is_for_debuggers(word)) {
        at = std::min(text.find('\n', at), text.size());
      } else if (!word.empty()) {
        read_word(word, at + 1 < text.size() && text[at] == ':' && text[at + 1] != ':');
      } else if (at = skip_comment(text, at); at == start) {
        read_sign(text[at++]);
      }
    }
  }

 private:
  /// Most lines of a real body are one statement without a name. Gives the end of those.
  std::size_t read_plain_lines(std::string_view text, std::size_t at) {
    next_underscore_ = next_underscore_ > at ? next_underscore_ : text.find('_', at);
    next_dollar_ = next_dollar_ > at ? next_dollar_ : text.find('$', at);
    const std::size_t next_name = std::min(next_underscore_, next_dollar_);
    for (std::size_t end = 0; function_.body == Body::real && opcode_.empty(); at = end) {
      end = text.find('\n', at + 1);
      const std::string_view line = text.substr(at, end - at);
      if (end >= next_name || line.back() != ';' || line[1] == '@' ||
          (line[1] == 'c' && line[2] == 'a')) {
        break;
      }
      function_.code = mixed(function_.code, std::hash<Bytes>()(line));
    }
    return at;
  }

  void read_sign(char c) {
    if (!is_space(c)) {
      function_.code = mixed(function_.code, static_cast<unsigned char>(c));
    }
    if (c == ';' || (c == '{' && !std::exchange(in_body_, true))) {
      opcode_ = {};
    }
  }

  void read_word(std::string_view word, bool is_label) {
    function_.code =
        mixed(function_.code, is_made_up(word) ? names_.emplace(word, names_.size()).first->second
                                               : std::hash<std::string_view>()(word));
    if (!in_body_ || is_label || word.starts_with('%')) {
      return;
    }
    if (opcode_.empty()) {
      opcode_ = word;
      function_.body = function_.body == Body::stub && is_idle(word) ? Body::stub : Body::real;
    } else if (opcode_[0] == 'c' && opcode_.starts_with("call") && !word.starts_with("param") &&
               !word.starts_with("retval") && word != "vprintf" && word != "__assertfail") {
      const auto callee = earlier_.find(word);
      const KernelFacts facts = callee == earlier_.end() ? KernelFacts() : callee->second;
      function_.code = mixed(function_.code, facts.code);
      function_.body = facts.body == Body::stub ? function_.body : Body::real;
    }
  }

  const Functions& earlier_;
  KernelFacts& function_;
  std::unordered_map<std::string_view, std::size_t> names_;
  bool in_body_ = false;
  std::string_view opcode_;
  std::size_t next_underscore_ = 0;
  std::size_t next_dollar_ = 0;
};

/// The lines that say where code comes from, and the sections for debuggers, which come last.
std::uint64_t debug_bytes_of(std::string_view text) {
  const std::size_t end = std::min(text.find(".section"), text.size());
  std::uint64_t bytes = contains(text.substr(end, 32), ".debug_") ? text.size() - end : 0;
  for (std::size_t at = text.find(".loc\t"); at < end; at = text.find(".loc\t", at)) {
    const std::size_t start = std::exchange(at, std::min(text.find('\n', at), end));
    bytes += at - start;
  }
  return bytes;
}

}  // namespace

ImageFacts ptx_facts(std::string_view text, Depth depth) {
  struct Definition {
    std::string_view name;
    std::string_view text;
    bool is_kernel;
  };
  std::vector<Definition> definitions;
  Words words(text);
  std::string_view previous;
  Definition open{};
  std::size_t start = 0;
  bool has_lines = false;
  for (auto word = words.next();; previous = std::exchange(word, words.next())) {
    has_lines |= word == ".file";
    words.skip_block();
    if (!open.name.empty() && words.end_of_block() > start) {
      open.text = text.substr(start, words.end_of_block() - start);
      definitions.push_back(std::exchange(open, {}));
    }
    if (word.empty()) {
      break;
    }
    // One that has had no block by now was only declared.
    if (word == ".entry" || word == ".func") {
      start = offset_in(text, word);
      open = {previous == ".extern" ? "" : declared_name(words), "", word == ".entry"};
    }
  }

  ImageFacts facts{.kernels = {}, .shared = text.size()};
  Functions functions;
  for (const bool of_kernels : {false, true}) {
    for (const auto& [name, body, is_kernel] : definitions) {
      KernelFacts function{body.size()};
      if (is_kernel == of_kernels && depth == Depth::instructions) {
        FunctionReader(functions, function).read(body);
      }
      if (is_kernel && of_kernels) {
        facts.kernels[name] = function;
        facts.shared -= body.size();
      } else if (is_kernel == of_kernels) {
        functions[name] = function;
      }
    }
  }
  facts.bytes_of(Part::debug) = has_lines ? debug_bytes_of(text) : 0;
  facts.bytes_of(Part::ptx) = text.size() - facts.bytes_of(Part::debug);
  return facts;
}

}  // namespace fatbin

#include <unordered_map>
#include <utility>

#include "image/definitions.hpp"
#include "image/lasting_symbol.hpp"
#include "image/ptx_words.hpp"

namespace fatbin {
namespace {

using Definitions = std::unordered_map<std::string_view, Definition>;

/// What a body is with one more instruction.
Body with_opcode(Body body, std::string_view opcode) {
  static const std::unordered_map<std::string_view, Body> effects = [] {
    std::unordered_map<std::string_view, Body> all;
    for (const char* idle : {"", "mov", "cvta", "cvt", "add", "mul", "mad", "or", "setp", "call",
                             "bra", "trap", "brkpt", "ret", "exit"}) {
      all[idle] = Body::stub;
    }
    for (const char* write : {"st", "atom", "red", "cp", "sust", "sured", "multimem"}) {
      all[write] = Body::real;
    }
    return all;
  }();
  if (opcode.starts_with("ld.param") || opcode.starts_with("st.param") ||
      opcode.starts_with("st.local")) {
    return body;
  }
  const auto effect = effects.find(opcode.substr(0, opcode.find('.')));
  return std::max(body, effect == effects.end() ? Body::unknown : effect->second);
}

bool is_for_debuggers(std::string_view word) {
  return word.size() >= 4 && word[1] == (word[0] == '.' ? 'l' : 'L') &&
         (word == ".loc" || word.starts_with("$L__tmp") || word.starts_with("$L__func_"));
}

/// Fills in a definition from its text.
class FunctionReader {
 public:
  FunctionReader(const Definitions& all, Definition& function) : all_(all), function_(function) {}

  void read(std::string_view text) {
    function_ = {.body = Body::stub};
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
      function_.hash = mixed(function_.hash, std::hash<Bytes>()(line));
    }
    return at;
  }

  void read_sign(char c) {
    if (!is_space(c)) {
      function_.hash = mixed(function_.hash, static_cast<unsigned char>(c));
    }
    if (c == ';' || (c == '{' && !std::exchange(in_body_, true))) {
      opcode_ = {};
    }
  }

  /// A name that the compiler has made up counts by the order in which such names first come.
  std::uint64_t hash_of_word(std::string_view word) {
    if (word[0] != '$' && word[0] != '_' && !word.starts_with("prototype_")) {
      return std::hash<std::string_view>()(word);
    }
    const auto [name, is_new] = names_.try_emplace(word);
    if (is_new) {
      name->second = lasting_hash(word).value_or(names_.size());
    }
    return name->second;
  }

  void read_word(std::string_view word, bool is_label) {
    constexpr std::size_t most_statements_of_a_stub = 128;
    function_.hash = mixed(function_.hash, hash_of_word(word));
    if (!in_body_ || is_label || word.starts_with('%')) {
      return;
    }
    if (opcode_.empty()) {
      opcode_ = word;
      if (function_.body != Body::real) {
        const bool is_long = ++statements_ > most_statements_of_a_stub;
        const Body body = with_opcode(function_.body, word);
        function_.body = body == Body::unknown && is_long ? Body::real : body;
      }
    } else if (opcode_[0] == 'c' && opcode_.starts_with("call") && !word.starts_with("param") &&
               !word.starts_with("retval") && word != "vprintf" && word != "__assertfail") {
      if (const auto callee = all_.find(word); callee != all_.end()) {
        function_.callees.push_back(&callee->second);
      } else {
        function_.body = std::max(function_.body, Body::unknown);
      }
    }
  }

  const Definitions& all_;
  Definition& function_;
  std::unordered_map<std::string_view, std::uint64_t> names_;
  std::size_t statements_ = 0;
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

struct Passage {
  std::string_view name;
  std::string_view text;
  bool is_kernel;
};

void read_instructions(const std::vector<Passage>& passages, ImageFacts& facts) {
  Definitions all;
  for (const Passage& passage : passages) {
    all[passage.name];
  }
  for (const Passage& passage : passages) {
    FunctionReader(all, all[passage.name]).read(passage.text);
  }
  CallFollower follower;
  for (auto& [name, kernel] : facts.kernels) {
    follower.follow(all[name], kernel);
  }
  for (const Passage& passage : passages) {
    if (!passage.is_kernel) {
      follower.add_if_unreached(passage.name, all[passage.name], facts);
    }
  }
}

}  // namespace

ImageFacts ptx_facts(std::string_view text, Depth depth) {
  std::vector<Passage> passages;
  Words words(text);
  std::string_view previous;
  Passage open{};
  std::size_t end_of_variable = 0;
  std::size_t start = 0;
  bool has_lines = false;
  for (auto word = words.next();; previous = std::exchange(word, words.next())) {
    has_lines |= word == ".file";
    words.skip_block();
    if (!open.name.empty() && words.end_of_block() > start) {
      open.text = text.substr(start, words.end_of_block() - start);
      passages.push_back(std::exchange(open, {}));
    }
    if (word.empty()) {
      break;
    }
    // One that has had no block by now was only declared.
    if (word == ".entry" || word == ".func") {
      start = offset_in(text, word);
      open = {previous == ".extern" ? "" : declared_name(words), "", word == ".entry"};
    } else if ((word == ".global" || word == ".const") && previous != ".ptr" &&
               offset_in(text, word) >= end_of_variable) {
      const std::size_t begin = offset_in(text, word);
      end_of_variable = std::min(text.find(';', begin), text.size());
      open = {};
      if (const Bytes variable = text.substr(begin, end_of_variable - begin);
          contains(variable, "=")) {
        passages.push_back({declared_name(words), variable, false});
      }
    }
  }

  ImageFacts facts{.kernels = {}, .shared = text.size()};
  for (const Passage& passage : passages) {
    if (passage.is_kernel) {
      facts.kernels[passage.name] = {passage.text.size()};
      facts.shared -= passage.text.size();
    }
  }
  if (depth == Depth::instructions) {
    read_instructions(passages, facts);
  }
  facts.bytes_of(Part::debug) = has_lines ? debug_bytes_of(text) : 0;
  facts.bytes_of(Part::ptx) = text.size() - facts.bytes_of(Part::debug);
  return facts;
}

}  // namespace fatbin

// Finds symbols by the names that they have in the source.
#pragma once

#include <cstdlib>
#include <iterator>
#include <memory>
#include <numeric>
#include <optional>

#if __has_include(<cxxabi.h>)
#include <cxxabi.h>
#endif

#include "spelling.hpp"

namespace fatbin {
inline namespace module2 {
namespace detail {

/// Gives back what it cannot demangle.
inline std::string demangle(const std::string& symbol) {
#if __has_include(<cxxabi.h>)
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, nullptr), std::free);
  if (text) {
    return text.get();
  }
#endif
  return symbol;
}

/// In relocatable code, an internal symbol gets a mark of its source. nvcc puts
/// `__nv_static_<n>_<n characters>_` before it, and clang a word and a hash after it.
inline std::string without_mark_of_source(const std::string& symbol) {
  for (const std::string_view word : {"__intern__", "__static__"}) {
    const size_t at = symbol.rfind(word);
    if (starts_with(symbol, "_Z") && at != std::string::npos && at + word.size() < symbol.size() &&
        symbol.find_first_not_of("0123456789abcdef", at + word.size()) == std::string::npos &&
        demangle(symbol) == symbol) {
      return symbol.substr(0, at);
    }
  }
  const std::string_view prefix = "__nv_static_";
  if (!starts_with(symbol, prefix)) {
    return symbol;
  }
  char* end = nullptr;
  const size_t length = std::strtoul(symbol.c_str() + prefix.size(), &end, 10);
  const std::string_view rest = end;
  return length < rest.size() && length + 2 < rest.size() ? std::string(rest.substr(length + 2))
                                                          : symbol;
}

/// A name, and the list of parameters that may follow it.
struct Declaration {
  std::string name;
  std::optional<std::string> parameters;

  explicit Declaration(std::string_view text) {
    text = text.substr(0, text.find_last_not_of(' ') + 1);
    name = text;
    if (!text.empty() && text.back() == ')') {
      size_t open = text.size() - 1;
      for (int depth = 1; depth > 0 && open > 0;) {
        --open;
        depth += text[open] == ')' ? 1 : text[open] == '(' ? -1 : 0;
      }
      name = text.substr(0, open);
      parameters = text.substr(open + 1, text.size() - open - 2);
    }
  }
};

/// A demangled template has its return type before its name.
inline std::string without_return_type(const std::string& name) {
  size_t start = name.size();
  for (int depth = 0; start > 0 && (depth != 0 || name[start - 1] != ' '); --start) {
    depth += nesting_step(name[start - 1]);
  }
  return name.substr(start);
}

struct Symbol {
  std::string symbol;
  /// As the demangler writes them. An extern "C" kernel has no list of parameters.
  Declaration source;
  std::string key;

  explicit Symbol(std::string text) : symbol(std::move(text)), source(readable(symbol)) {
    source.name = without_return_type(source.name);
    key = canonical(source.name);
  }

  std::string shown() const {
    return source.parameters ? source.name + "(" + *source.parameters + ")" : source.name;
  }

 private:
  static std::string readable(const std::string& symbol) {
    const std::string plain = without_mark_of_source(symbol);
    return starts_with(plain, "_Z") ? demangle(plain) : plain;
  }
};

using Indices = std::vector<size_t>;

/// The symbols that `name` can mean. It may also be mangled, or have a list of parameters.
inline Indices symbols_named(const std::vector<Symbol>& symbols, std::string_view name) {
  const Declaration wanted(name);
  const std::string key = canonical(wanted.name);
  const std::string parameters = canonical(wanted.parameters.value_or(""));
  Indices found;
  for (size_t i = 0; i < symbols.size(); ++i) {
    const auto& own = symbols[i].source.parameters;
    if (symbols[i].symbol == name ||
        (symbols[i].key == key && (!wanted.parameters || !own || canonical(*own) == parameters))) {
      found.push_back(i);
    }
  }
  return found;
}

/// Narrows the candidates to those that pass, unless none does.
template <typename Test>
void prefer(Indices& candidates, Test passes) {
  Indices passed;
  std::copy_if(candidates.begin(), candidates.end(), std::back_inserter(passed), passes);
  if (!passed.empty()) {
    candidates = std::move(passed);
  }
}

/// Tells `f<4>` from `f<4u>`, and a global name from one in an anonymous namespace.
inline void prefer_spelling(Indices& candidates, const std::vector<Symbol>& symbols,
                            std::string_view name) {
  const Strings spelling = tokens_of(Declaration(name).name);
  prefer(candidates, [&](size_t i) { return tokens_of(symbols[i].source.name) == spelling; });
}

inline std::string ambiguity(const Indices& candidates, const std::vector<Symbol>& symbols) {
  std::string text = " is ambiguous. Give one of these names, in either form:";
  for (const size_t i : candidates) {
    text += "\n  " + symbols[i].shown() + "  or  " + symbols[i].symbol;
  }
  return text;
}

inline size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), size_t{0});
  for (const char c : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (c == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], (std::min)({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

/// A sentence for an error, or nothing if there are no symbols.
inline std::string nearest_names(const std::vector<Symbol>& symbols, std::string_view name) {
  const size_t compared = 256;
  const size_t listed = 5;
  const std::string key = canonical(Declaration(name).name);
  const std::string family = key.substr(0, key.find('<'));
  std::vector<std::pair<size_t, std::string>> ranked;
  for (const Symbol& each : symbols) {
    const size_t penalty = each.key.find(family) == std::string::npos ? compared : 0;
    ranked.emplace_back(
        penalty + edit_distance(key.substr(0, compared), each.key.substr(0, compared)),
        each.shown());
  }
  std::sort(ranked.begin(), ranked.end());
  std::string text = ranked.empty() ? "" : " The nearest names are:";
  for (size_t i = 0; i < ranked.size() && i < listed; ++i) {
    text += "\n  " + ranked[i].second;
  }
  return text;
}

/// The symbol of a variable that is no template, and has external linkage.
inline std::string mangle_variable(std::string_view name) {
  Strings parts = essential_tokens(name);
  parts.erase(std::remove(parts.begin(), parts.end(), "::"), parts.end());
  if (parts.size() == 1) {
    return parts[0];
  }
  std::string symbol = "_ZN";
  for (const std::string& part : parts) {
    symbol += detail::decimal(part.size()) + part;
  }
  return symbol + "E";
}

}  // namespace detail
}  // namespace module2
}  // namespace fatbin

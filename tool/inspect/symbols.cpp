#include "inspect/symbols.hpp"

#include <algorithm>
#include <array>

#include "inspect/kernels.hpp"
#include "module/fatbin/names.hpp"
#include "support/format.hpp"

namespace fatbin {
namespace {

struct ChangingName {
  std::string_view start;
  /// What it must also hold.
  std::string_view mark;
  std::string_view lasting;
};

constexpr std::array<ChangingName, 5> changing_names = {{
    {"_GLOBAL__N_", "", "_GLOBAL__N_1"},
    {"_INTERNAL_", "", "_INTERNAL_"},
    {"CUB_", "_SM_", "CUB"},
    {"CUB_", "_NS", "CUB"},
    {"THRUST_", "_NS", "THRUST"},
}};

/// The identifier that starts at `at`, going by the two digits before it.
std::string_view identifier_at(std::string_view symbol, std::size_t at) {
  const std::uint32_t length = at < 2 ? 0 : parse_number(symbol.substr(at - 2, 2)).value_or(0);
  return length <= symbol.size() - at ? symbol.substr(at, length) : "";
}

}  // namespace

std::string lasting_symbol(std::string_view marked) {
  const std::string unmarked = detail::without_mark_of_source(std::string(marked));
  const std::string_view symbol = unmarked;
  std::string result;
  std::size_t copied = 0;
  for (std::size_t at = 2; at < symbol.size() && symbol.starts_with("_Z"); ++at) {
    if (!is_digit(symbol[at - 1]) || at < copied + 2) {
      continue;
    }
    for (const auto& [start, mark, lasting] : changing_names) {
      const std::string_view name = symbol[at] == start[0] ? identifier_at(symbol, at) : "";
      if (name.starts_with(start) && contains(name, mark)) {
        result.append(symbol.substr(copied, at - 2 - copied));
        result.append(std::to_string(lasting.size())).append(lasting);
        copied = at + name.size();
        break;
      }
    }
  }
  return result.append(symbol.substr(copied));
}

std::string family_of(std::string_view symbol) {
  const std::string lasting = lasting_symbol(symbol);
  std::string_view rest = lasting;
  if (!consume(rest, "_Z")) {
    return "";
  }
  const bool nested = consume(rest, "N");
  Strings names;
  if (consume(rest, "St")) {
    names.emplace_back("std");
  }
  do {
    consume(rest, "L");
    const std::uint32_t length = consume_number(rest).value_or(0);
    if (length == 0 || length > rest.size()) {
      return "";
    }
    const std::string_view name = rest.substr(0, length);
    names.emplace_back(name.starts_with("_GLOBAL__N_") ? "(anonymous namespace)" : name);
    rest.remove_prefix(length);
  } while (nested && !rest.starts_with('I'));
  return rest.starts_with('I') ? join(names, "::") : "";
}

std::string short_name(const std::string& symbol, std::size_t length) {
  std::string name = demangle(lasting_symbol(symbol));
  if (name.starts_with("void ")) {
    name.erase(0, 5);
  } else if (const std::string family = family_of(name); !family.empty()) {
    name = formatted("{}<...> {}", family, name);
  }
  if (name.size() > length) {
    // The instances of a template often differ only near their ends.
    name = name.substr(0, length - (length / 4)) + "..." + name.substr(name.size() - (length / 4));
  }
  return name;
}

}  // namespace fatbin

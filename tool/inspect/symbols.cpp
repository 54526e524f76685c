#include "inspect/symbols.hpp"

#include "inspect/kernels.hpp"
#include "support/format.hpp"

namespace fatbin {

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

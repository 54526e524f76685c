#include "image/lasting_symbol.hpp"

#include <array>

#include "module/fatbin/names.hpp"
#include "support/text.hpp"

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

std::optional<std::uint64_t> lasting_hash(std::string_view name) {
  if (name.starts_with("_Z") || name.starts_with("__nv_static_")) {
    return std::hash<std::string>()(lasting_symbol(name));
  }
  const bool is_made_up = name.starts_with('$') || name.starts_with("__") ||
                          name.starts_with("prototype_") || name.starts_with(".nv.") ||
                          name.starts_with(".text.");
  return is_made_up ? std::nullopt : std::optional(std::hash<std::string_view>()(name));
}

}  // namespace fatbin

#include "inspect/amounts.hpp"

#include <algorithm>
#include <array>

#include "support/format.hpp"
#include "support/text.hpp"

namespace fatbin {
namespace {

constexpr std::array<std::string_view, 4> size_units = {"B", "kB", "MB", "GB"};

}  // namespace

std::string readable(std::uint64_t bytes) {
  if (bytes < 1000) {
    return formatted("{} B", bytes);
  }
  auto value = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; value >= 1000 && unit + 1 < size_units.size(); ++unit) {
    value /= 1000;
  }
  return formatted("{:.1f} {}", value, size_units[unit]);
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  const std::string plain = lower_case(join(split(text, white_space), " "));
  std::string_view unit = plain;
  const std::string_view number = unit.substr(0, unit.find_first_not_of("0123456789."));
  unit.remove_prefix(number.size());
  consume(unit, " ");
  const std::size_t power = unit.empty() ? 0 : std::string_view("kmgt").find(unit[0]) + 1;
  unit.remove_prefix(power == 0 ? 0 : 1);
  const std::uint64_t base = power != 0 && consume(unit, "i") ? 1024 : 1000;
  const std::string digits = replace_all(number, ".", "");
  const std::size_t places = digits.size() - std::min(number.find('.'), digits.size());
  // Within these bounds nothing below overflows.
  if ((!unit.empty() && unit != "b" && unit != "bytes") || digits.empty() ||
      number.size() > digits.size() + 1 || places > std::min<std::size_t>(3 * power, 6) ||
      digits.size() - places + (3 * power) > 18) {
    return std::nullopt;
  }
  std::uint64_t scale = 1;
  for (std::size_t step = 0; step < power; ++step) {
    scale *= base;
  }
  const std::string fraction = digits.substr(digits.size() - places) + std::string(6 - places, '0');
  return (std::stoull("0" + digits.substr(0, digits.size() - places)) * scale) +
         (std::stoull(fraction) * scale / 1'000'000);
}

std::string percentage(std::uint64_t part, std::uint64_t whole) {
  return formatted("{:.0f}%", 100 * static_cast<double>(part) /
                                  static_cast<double>(std::max<std::uint64_t>(whole, 1)));
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace fatbin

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
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  text.remove_prefix(number.size());
  consume(text, " ");
  const auto unit = std::ranges::find(size_units, text.empty() ? "B" : text);
  const std::size_t point = std::min(number.find('.'), number.size());
  std::string fraction(number.substr(std::min(point + 1, number.size())));
  const auto places = 3 * static_cast<std::size_t>(unit - size_units.begin());
  if (unit == size_units.end() || point == 0 || point + places > 18 || fraction.size() > places ||
      contains(fraction, ".")) {
    return std::nullopt;
  }
  fraction.resize(places, '0');
  return std::stoull(std::string(number.substr(0, point)) + fraction);
}

std::string percentage(std::uint64_t part, std::uint64_t whole) {
  return formatted("{:.0f}%", 100 * static_cast<double>(part) /
                                  static_cast<double>(std::max<std::uint64_t>(whole, 1)));
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return formatted("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace fatbin

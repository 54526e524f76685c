// Tables that show only their largest rows.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "support/format.hpp"

namespace fatbin {

/// Of a kernel's name in a table.
inline constexpr std::size_t name_width = 120;

/// The indices of `weights` that are not 0, the heaviest first, and equals in their order.
inline std::vector<std::size_t> ranked(const std::vector<std::uint64_t>& weights) {
  std::vector<std::size_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t index) { return weights[index] == 0; });
  std::ranges::sort(order, [&](std::size_t one, std::size_t other) {
    return std::pair(weights[other], one) < std::pair(weights[one], other);
  });
  return order;
}

/// An empty line, `head` and the first `top` rows; nothing if there are none.
inline std::string ranking(const std::string& head, const std::vector<std::size_t>& order,
                           std::size_t top, const std::function<std::string(std::size_t)>& row) {
  std::string text = order.empty() ? "" : "\n" + head;
  for (std::size_t place = 0; place < std::min(top, order.size()); ++place) {
    text += row(order[place]);
  }
  return order.size() > top ? text + formatted("{:>9} and {} more\n", "...", order.size() - top)
                            : text;
}

}  // namespace fatbin

// What stands between <<< and >>>.
#pragma once

#include <climits>
#include <optional>
#include <type_traits>
#include <utility>

#include "context.hpp"

namespace fatbin {
inline namespace module2 {

/// Takes any integer, where braces would refuse to narrow, and refuses one that does not fit.
class Count {
 public:
  template <typename Integer, typename = decltype(std::declval<Integer>() % 2)>
  Count(Integer count) : value_(static_cast<unsigned>(count)) {
    // A negative number becomes a large one.
    if (static_cast<unsigned long long>(count) > INT_MAX) {
      throw Error("A launch cannot have the size " + detail::decimal(count + 0) + ".");
    }
  }

  unsigned value() const { return value_; }

 private:
  unsigned value_;
};

/// One to three integers, or a dim3.
struct Dim {
  unsigned x, y, z;

  template <typename Integer, typename = decltype(std::declval<Integer>() % 2)>
  Dim(Integer width) : Dim(width, 1) {}
  Dim(Count width, Count height, Count depth = 1)
      : x(width.value()), y(height.value()), z(depth.value()) {}
  template <typename Dim3, typename = decltype(Dim3::x), typename = decltype(Dim3::z)>
  Dim(const Dim3& size) : Dim(size.x, size.y, size.z) {}
};

namespace detail {
class Launcher;
}

class Launch {
 public:
  Launch(Dim grid, Dim block, Count shared_bytes = 0, Stream stream = nullptr)
      : grid_(grid), block_(block), shared_bytes_(shared_bytes.value()), stream_(stream) {}

  /// The size is in blocks, and must divide the grid.
  [[nodiscard]] Launch cluster(Dim size) const {
    Launch copy = *this;
    copy.cluster_ = size;
    return copy;
  }

  /// Lets the kernel synchronise its whole grid.
  [[nodiscard]] Launch cooperative() const {
    Launch copy = *this;
    copy.is_cooperative_ = true;
    return copy;
  }

  /// Lets the kernel start before its predecessor in the stream has ended.
  [[nodiscard]] Launch programmatic() const {
    Launch copy = *this;
    copy.is_programmatic_ = true;
    return copy;
  }

 private:
  friend class detail::Launcher;

  Dim grid_;
  Dim block_;
  unsigned shared_bytes_;
  Stream stream_;
  std::optional<Dim> cluster_;
  bool is_cooperative_ = false;
  bool is_programmatic_ = false;
};

}  // namespace module2
}  // namespace fatbin

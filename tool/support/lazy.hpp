#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "support/bytes.hpp"

namespace fatbin {

/// A value that the first thread to ask for it makes.
template <typename T>
class Lazy {
 public:
  template <typename Make>
  const T& get(const Make& make) {
    const std::scoped_lock lock(mutex_);
    if (!value_) {
      value_ = make();
    }
    return *value_;
  }

 private:
  std::mutex mutex_;
  std::optional<T> value_;
};

/// A function that calls `make` on first use. Its copies share the result, across threads too.
inline std::function<Blob()> lazily(std::function<Blob()> make) {
  return
      [make = std::move(make), value = std::make_shared<Lazy<Blob>>()] { return value->get(make); };
}

}  // namespace fatbin

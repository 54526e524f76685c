#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "support/bytes.hpp"

namespace fatbin {

/// A function that calls `make` on first use. Its copies share the result, across threads too.
inline std::function<Blob()> lazily(std::function<Blob()> make) {
  struct State {
    std::mutex mutex;
    std::optional<Blob> result;
  };
  return [make = std::move(make), state = std::make_shared<State>()] {
    const std::scoped_lock lock(state->mutex);
    if (!state->result) {
      state->result = make();
    }
    return *state->result;
  };
}

}  // namespace fatbin

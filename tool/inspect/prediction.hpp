// Predicts what the driver or a device link will take from one container, without a GPU.
#pragma once

#include <optional>

#include "container/container.hpp"

namespace fatbin {

struct Prediction {
  /// Null unless the load is sure to work.
  const Entry* image = nullptr;
  /// An image that may or may not be taken in its place.
  const Entry* doubtful = nullptr;
  /// With neither: why the load will fail, and what to do about it.
  std::string problem = {};
};

/// With no `driver`, one that is recent enough is assumed.
Prediction predict(const Container& container, std::uint32_t sm, std::optional<Version> driver);
Prediction predict_link(const Container& container, Arch gpu);

struct DriverObstacle {
  std::string text;
  /// The driver does not know the entry at all, so it goes on to the next best.
  bool overlooked;
};

/// Why this driver cannot use the image on the GPU `sm`, if it cannot.
std::optional<DriverObstacle> obstacle_for(const Entry& entry, std::uint32_t sm, Version driver);
std::string how_to_add(const std::string& arch);

}  // namespace fatbin

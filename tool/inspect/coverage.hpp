// Predicts what the driver will do with a file, without a GPU.
#pragma once

#include <optional>
#include <vector>

#include "container/container.hpp"
#include "inspect/picking.hpp"
#include "inspect/report.hpp"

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

/// With `for_link`, the question is what a device link would take, not what the driver would run.
/// With `picking`, a container that is made for other GPUs is no failure.
void check_coverage(const std::vector<Container>& containers, Arch gpu,
                    std::optional<Version> driver, bool for_link, Report& report,
                    const std::optional<Picking>& picking = {});

/// Fails for each image that this driver could use on no GPU.
void check_driver(const std::vector<Container>& containers, Version driver, Report& report);

}  // namespace fatbin

// Judges whether a file runs on a GPU, and says why not.
#pragma once

#include "inspect/device_code.hpp"
#include "inspect/report.hpp"

namespace fatbin {

struct CoverageQuestion {
  std::optional<Version> driver = {};
  /// What would a device link take? Otherwise the question is what the driver would run.
  bool for_link = false;
  /// Only a module with nothing in it is excused.
  bool every_container = false;
  bool no_jit = false;
};

void check_coverage(const DeviceCode& code, Arch gpu, const CoverageQuestion& question,
                    Report& report);

/// Fails for each image that this driver could use on no GPU.
void check_driver(const std::vector<Container>& containers, Version driver, Report& report);

}  // namespace fatbin

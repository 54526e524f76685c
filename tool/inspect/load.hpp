#pragma once

#include <vector>

#include "container/container.hpp"
#include "cuda/driver.hpp"
#include "inspect/report.hpp"

namespace fatbin {

/// Has the driver load each container on each GPU: as it is, then its machine code alone and its
/// PTX alone, since a cubin would hide broken PTX until a newer GPU needs it.
void check_loading(const std::vector<Container>& containers, const Driver& driver, Report& report);

}  // namespace fatbin

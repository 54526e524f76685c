#pragma once

#include <vector>

#include "container/container.hpp"
#include "cuda/driver.hpp"
#include "inspect/picking.hpp"
#include "inspect/report.hpp"

namespace fatbin {

/// Has the driver load each container on each GPU: as it is, then its machine code alone and its
/// PTX alone, since a cubin would hide broken PTX until a newer GPU needs it. With `picking`,
/// containers that are made for other GPUs are left out.
void check_loading(const std::vector<Container>& containers, const Driver& driver,
                   const std::optional<Picking>& picking, Report& report);

}  // namespace fatbin

#pragma once

#include "cuda/driver.hpp"
#include "inspect/device_code.hpp"
#include "inspect/report.hpp"

namespace fatbin {

/// Has the driver load each container on each GPU: as it is, then its machine code alone and its
/// PTX alone, since a cubin would hide broken PTX until a newer GPU needs it. Containers
/// that the GPU does without are left out.
void check_loading(const DeviceCode& code, const Driver& driver, bool every_container,
                   Report& report);

}  // namespace fatbin

// The policy of `fatbin assemble`: which machine code each container gains.
#pragma once

#include "inspect/device_code.hpp"
#include "rewrite/plan.hpp"
#include "shrink/options.hpp"

namespace fatbin {

Plan plan_assembling(const DeviceCode& code, const Subject& subject, const ShrinkOptions& options);

}  // namespace fatbin

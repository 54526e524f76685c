// The two ends of CTest's resource allocation, for GPUs.
#pragma once

#include <string>

#include "support/text.hpp"

namespace fatbin {

void write_gpu_resources(const std::string& path);

/// Runs `command` with only the GPUs that CTest gave to this test visible; skips it without a GPU.
int run_gpu_test(const Strings& command);

}  // namespace fatbin

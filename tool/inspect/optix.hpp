// What `check` cannot judge, since only OptiX reads it.
#pragma once

#include <vector>

#include "container/container.hpp"
#include "inspect/report.hpp"

namespace fatbin {

/// Is it a file of OptiX IR? Then this fails for each of `options`, which are those that were
/// given and that ask about the content.
bool refuse_questions_on_optix_ir(const std::vector<Container>& containers, const Strings& options,
                                  Report& report);

/// Fails for PTX that calls OptiX, with a better reason than the driver's.
void refuse_loading_optix_ptx(const std::vector<Container>& containers, Report& report);

}  // namespace fatbin

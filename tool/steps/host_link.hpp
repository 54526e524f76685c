#pragma once

#include "support/text.hpp"

namespace fatbin {

/// Runs the link of an ELF program or library, and gives its status. If 2 GiB of device code part
/// the host code from its data, this links again with the device code behind all else.
int run_host_link(Strings command);

}  // namespace fatbin

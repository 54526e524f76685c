// nvlink gives PTX only under LTO. Without it, modules of PTX are joined as text.
#pragma once

#include "image/arch.hpp"
#include "support/text.hpp"

namespace fatbin {

/// One module for `arch` with the definitions of all. What none defines stays declared. Throws for
/// PTX with debug information, whose sections cannot be joined.
std::string link_ptx(const Strings& modules, Arch arch);

}  // namespace fatbin

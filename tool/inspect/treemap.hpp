// `list --html`: one page that needs nothing else. templates/treemap.js.in describes its data.
#pragma once

#include "inspect/kernel_costs.hpp"

namespace fatbin {

std::string treemap_page(const std::vector<ListedFile>& files, const KernelCosts& costs);

}  // namespace fatbin

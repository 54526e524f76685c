// `list --by`: where the bytes of all files together go.
#pragma once

#include "inspect/kernel_costs.hpp"

namespace fatbin {

struct BreakdownOptions {
  bool json;
  /// The most rows in a ranking. JSON always has all.
  std::size_t top;
  /// Only the kernels whose name or symbol holds this get a row.
  std::string match = {};
};

std::string list_by_arch(const std::vector<ListedFile>& files, const BreakdownOptions& options);
/// By archive member or file, and by container if there is only one of those.
std::string list_by_member(const std::vector<ListedFile>& files, const BreakdownOptions& options);
std::string list_by_kernel(const std::vector<ListedFile>& files, const KernelCosts& costs,
                           const BreakdownOptions& options);
/// By what the bytes are: instructions, names, line tables and so on.
std::string list_by_section(const std::vector<ListedFile>& files, const KernelCosts& costs,
                            const BreakdownOptions& options);

}  // namespace fatbin

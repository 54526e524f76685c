#pragma once

#include <map>

#include "support/text.hpp"

namespace fatbin {

/// How a GPU gets the code of a file. Of its modules, the last in this order counts.
enum class Service : std::uint8_t { machine_code, link, jit, nothing };

struct HollowKernel {
  std::string symbol;
  std::uint32_t sm;
};

/// The findings of `fatbin check` on one file.
struct Report {
  std::string path = {};
  /// What is as it should be. Of many files, that goes without saying.
  Strings details = {};
  Strings lines = {};
  Strings failures = {};
  /// By the name of the GPU.
  std::map<std::string, Service> services = {};
  std::vector<HollowKernel> hollow = {};
  /// Template kernels that several modules define for different sets of GPUs.
  Strings uneven = {};
};

/// One row for each file that was judged for these GPUs, and one column for each.
std::string table_of(const std::vector<Report>& reports, const Strings& gpus);
std::string as_json(const std::vector<Report>& reports);

}  // namespace fatbin

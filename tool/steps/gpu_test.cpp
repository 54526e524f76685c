#include "steps/gpu_test.hpp"

#include <algorithm>

#include "cuda/driver.hpp"
#include "steps/step.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// CTest sets CTEST_RESOURCE_GROUP_<n>_GPUS to text like "id:1,slots:1". An id counts among the
/// GPUs that were visible to CTest.
void show_only_allocated_gpus() {
  const Strings visible = split(environment("CUDA_VISIBLE_DEVICES"), ",");
  const bool restricted = std::getenv("CUDA_VISIBLE_DEVICES") != nullptr;
  const std::uint32_t groups = parse_number(environment("CTEST_RESOURCE_GROUP_COUNT")).value_or(0);
  Strings chosen;
  for (std::uint32_t group = 0; group < groups; ++group) {
    const std::string name = formatted("CTEST_RESOURCE_GROUP_{}_GPUS", group);
    for (std::string_view field : split(environment(name.c_str()), ",;")) {
      const auto id = consume(field, "id:") ? parse_number(field) : std::nullopt;
      if (id && (!restricted || *id < visible.size())) {
        chosen.push_back(restricted ? visible[*id] : std::to_string(*id));
      }
    }
  }
  if (!chosen.empty()) {
    set_environment("CUDA_VISIBLE_DEVICES", join(chosen, ","));
  }
}

}  // namespace

void write_gpu_resources(const std::string& path) {
  // With none at all, CTest would fail the tests in place of letting them skip.
  const std::size_t count = std::max<std::size_t>(Driver().gpus().size(), 1);
  Strings gpus;
  for (std::size_t id = 0; id < count; ++id) {
    gpus.push_back(formatted(R"({{"id": "{}", "slots": 1}})", id));
  }
  write_file(path, Rope(formatted(
                       R"({{"version": {{"major": 1, "minor": 0}}, "local": [{{"gpus": [{}]}}]}})",
                       join(gpus, ", "))));
}

int run_gpu_test(const Strings& command) {
  if (command.empty()) {
    throw Error("name a command after '--'");
  }
  show_only_allocated_gpus();
  const Driver driver;
  if (driver.gpus().empty()) {
    return driver.skip();
  }
  const int status = status_of(command);
  if (status == skip_status && gpu_is_required()) {
    throw Error("the test skipped itself, and FATBIN_REQUIRE_GPU is set");
  }
  return status;
}

}  // namespace fatbin

// The entry point for libFuzzer. scripts/fuzz.sh runs it.
#include <cstdint>

#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"
#include "targets.hpp"

namespace {

const fatbin::testing::ParserTarget& chosen_target() {
  static const auto& target =
      fatbin::testing::parser_targets().at(fatbin::environment("FATBIN_FUZZ_TARGET"));
  return target;
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  int number = 0;
  for (const std::string& seed : chosen_target().seeds) {
    const std::string folder = fatbin::environment("FATBIN_FUZZ_CORPUS");
    fatbin::write_file(fatbin::formatted("{}/seed{}", folder, number++), fatbin::Rope(seed));
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen_target().run({reinterpret_cast<const char*>(data), size});
  } catch (const fatbin::Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a good outcome
  }
  return 0;
}

#include "object/object.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace fatbin {

Target Target::parse(std::string_view triple) {
  const std::string_view cpu = triple.substr(0, triple.find('-'));
  const bool x86 = cpu == "x86_64" || cpu == "amd64";
  const bool arm = cpu == "aarch64" || cpu == "arm64";
  const bool windows = contains(triple, "windows") || contains(triple, "mingw");
  if ((!x86 && !arm) || (!windows && !contains(triple, "linux"))) {
    throw Error(
        "cannot write objects for '{}', only for x86_64 and aarch64 on linux and windows; "
        "--source gives C for any platform",
        triple);
  }
  return {windows ? ObjectFormat::coff : ObjectFormat::elf,
          x86 ? Machine::x86_64 : Machine::aarch64};
}

Target Target::host() { return parse(FATBIN_HOST_TRIPLE); }

}  // namespace fatbin

#include "image/optix.hpp"

#include "image/kind.hpp"
#include "support/error.hpp"

namespace fatbin {

OptixHeader OptixHeader::read(Bytes file) {
  constexpr std::uint16_t fixed_size = 24;
  constexpr std::uint16_t arch_tag = 1;
  if (file.size() < fixed_size || file.size() <= load<std::uint32_t>(file, 20)) {
    throw Error("damaged: the OptiX IR is cut off before its content starts");
  }
  if (file.size() % 4 != 0) {
    throw Error("damaged: OptiX IR has a multiple of 4 bytes, not {}; it is cut off or added to",
                file.size());
  }
  const auto fields = load<std::uint16_t>(file, 12);
  const auto fields_end = load<std::uint32_t>(file, 16);
  if (fields < fixed_size || fields_end < fields || fields_end > load<std::uint32_t>(file, 20)) {
    throw Error("damaged: the parts of the OptiX IR's header are out of order");
  }
  for (std::uint64_t at = fields; at + 4 <= fields_end; at += 4) {
    if (load<std::uint16_t>(file, at) == arch_tag) {
      return {{load<std::uint8_t>(file, 4), load<std::uint8_t>(file, 5)},
              {load<std::uint16_t>(file, at + 2) / 10U}};
    }
  }
  throw Error("damaged: the header of the OptiX IR names no architecture");
}

void refuse_optix_ir(Bytes file) {
  if (is_optix_ir(file)) {
    throw Error(
        "this is OptiX IR, which OptiX takes bare and no fatbin can hold; build it with "
        "IMAGE optix-ir, or embed the file with 'fatbin embed --data'");
  }
}

}  // namespace fatbin

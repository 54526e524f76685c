// OptiX IR, as far as its header tells. The content is scrambled. See docs/formats.md.
#pragma once

#include "image/arch.hpp"
#include "support/bytes.hpp"

namespace fatbin {

struct OptixHeader {
  Version version;
  /// The header does not record a suffix.
  Arch arch;

  /// Throws for what damage can be seen. The header has no size, so most cuts go unseen.
  static OptixHeader read(Bytes file);
};

/// Throws if it is OptiX IR, and says what takes that.
void refuse_optix_ir(Bytes file);

}  // namespace fatbin

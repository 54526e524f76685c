// Shrinks one fatbin, object, archive, library or program.
#pragma once

#include "rewrite/formats.hpp"
#include "shrink/verify.hpp"

namespace fatbin {

/// Nothing may be kept of the result until verify_shrunk() has passed it.
Rewritten shrink_file(const Blob& file, const Subject& subject, const ShrinkOptions& options);

}  // namespace fatbin

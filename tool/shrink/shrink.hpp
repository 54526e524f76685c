// Shrinks one fatbin, object, archive, library or program.
#pragma once

#include "shrink/formats.hpp"
#include "shrink/verify.hpp"

namespace fatbin {

/// Nothing may be kept of the result until verify_file() has passed it.
Rewritten shrink_file(const Blob& file, const ShrinkOptions& options);
Changes verify_file(const Blob& before, const Blob& after, const ShrinkOptions& options);

}  // namespace fatbin

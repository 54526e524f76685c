// The envelope of Tile IR bytecode: a header, sections with their lengths, and an end marker.
#pragma once

#include <optional>

#include "image/arch.hpp"
#include "support/bytes.hpp"

namespace fatbin {

/// Nothing unless the data starts with the header of Tile IR bytecode.
std::optional<Version> tileir_version(Bytes file);

/// Throws unless the file is bytecode whose sections are all there.
void verify_tileir(Bytes file);

/// Without the padding that a container added.
Bytes unpadded_tileir(Bytes padded);

}  // namespace fatbin

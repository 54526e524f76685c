// Rearranges machine code so that zstd finds its repeats. Whole instructions rarely recur, since
// their registers differ; their shapes do, and so do the runs of registers that one opcode uses.
// templates/unpack.c.in reads this layout too. See docs/formats.md.
#pragma once

#include <cstdint>

#include "support/bytes.hpp"

namespace fatbin {

/// The stream of a payload in a solid pack. `code` lies within `payload`, or is empty; any bytes
/// survive there. Shapes keep the numbers that they have in the stream `base`, which may be empty.
Blob split_into_columns(Bytes payload, Bytes code, Bytes base);

/// Fails unless the stream holds exactly `size` bytes of payload.
Blob join_columns(Bytes stream, std::uint64_t size);

}  // namespace fatbin

// Takes a cubin apart, so that like data lies together and what can be predicted is left out.
#pragma once

#include "container/solid/code.hpp"

namespace fatbin::solid {

/// The sections with instructions of 16 bytes. There are none if it is no cubin that we can read.
std::vector<Bytes> code_sections(Bytes payload);

/// Nothing if its layout is not the usual one.
std::optional<Stream> cubin_stream(Bytes payload, const ShapeTable& shapes);

}  // namespace fatbin::solid

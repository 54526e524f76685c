// Makes one fatbin of several that were built for different architectures.
#pragma once

#include "support/bytes.hpp"
#include "support/text.hpp"

namespace fatbin {

/// Are these files finished fatbins of one module, and not the inputs of a device link?
bool are_to_be_merged(const Strings& files);
bool share_a_kernel(const Strings& files);

/// The images stay as they are stored. Throws if two files have one architecture.
Blob merge_fatbins(const Strings& files);

/// Throws unless the files have images for just these architectures.
void require_architectures(const Strings& files, const Strings& architectures);

}  // namespace fatbin

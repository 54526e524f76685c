// The device code that clang's offload driver keeps in a host file. See docs/formats.md.
#pragma once

#include <functional>

#include "container/container.hpp"

namespace fatbin {

inline constexpr std::string_view offload_section = ".llvm.offloading";

/// Calls `found` with the images of each source in the content of such a section. Images for the
/// GPUs of other makers are passed over.
void read_offload_section(const Blob& content, const std::function<void(Container)>& found);

}  // namespace fatbin

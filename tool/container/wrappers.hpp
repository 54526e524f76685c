// `__fatBinC_Wrapper_t`, through which CUDA's runtime gets a container.
#pragma once

#include <span>

#include "container/container.hpp"

namespace fatbin {

namespace wrapper {
inline constexpr std::uint32_t magic = 0x466243b1;
inline constexpr std::uint64_t pointer_offset = 8;
/// The version of one that holds the result of a device link.
inline constexpr std::uint32_t linked = 2;

/// The version of the wrapper whose pointer is at `offset` of `data`, or 0 if that is no wrapper.
std::uint32_t version_at(Bytes data, std::uint64_t offset);
}  // namespace wrapper

/// Sets `is_link_result`. `wrappers` is that section of `file`, an object or a linked file.
void mark_link_results(Bytes file, Bytes wrappers, std::span<Container> containers);

}  // namespace fatbin

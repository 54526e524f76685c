// Bounds on what a file can make us do. docs/limits.md lists them for users.
#pragma once

#include <cstdint>

namespace fatbin::limits {

/// One image after decoding. The driver and the codecs use 32-bit sizes.
inline constexpr std::uint64_t decoded_image_size = std::uint64_t{2000} << 20;
/// Everything that one solid pack decodes to.
inline constexpr std::uint64_t decoded_total_size = std::uint64_t{8} << 30;
inline constexpr std::uint64_t entries_per_container = 65536;
inline constexpr std::uint64_t entries_per_file = std::uint64_t{1} << 20;
/// From all its kernels, to compare their code.
inline constexpr std::uint64_t calls_per_image = std::uint64_t{1} << 26;
/// Of one object or program. Real ones have one or two.
inline constexpr std::uint64_t sections_to_shrink = 256;
/// One member of a wheel, and all of them, after inflating.
inline constexpr std::uint64_t wheel_member_size = std::uint64_t{16} << 30;
inline constexpr std::uint64_t wheel_total_size = std::uint64_t{64} << 30;
inline constexpr std::uint64_t wheel_members = std::uint64_t{1} << 20;
inline constexpr std::uint64_t wheel_record_size = std::uint64_t{256} << 20;
inline constexpr int options_file_depth = 16;
/// Bytes of all options files together, each counted as often as it is named.
inline constexpr std::uint64_t options_file_bytes = std::uint64_t{16} << 20;

}  // namespace fatbin::limits

// Numbers as people read and write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fatbin {

/// Such as `586 B` or `1.5 MB`, in decimal units.
std::string readable(std::uint64_t bytes);
/// Takes `586`, `40MB`, `40m`, `1.5 GB` and `40MiB`. Only the units with an `i` are binary.
std::optional<std::uint64_t> parse_size(std::string_view text);
std::string percentage(std::uint64_t part, std::uint64_t whole);
/// Such as `1 image` or `2 images`.
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace fatbin

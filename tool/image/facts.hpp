// What a decoded image says of its kernels, and what its bytes are spent on.
#pragma once

#include <array>
#include <map>
#include <optional>

#include "support/bytes.hpp"

namespace fatbin {

/// All but the registers are bytes.
struct Resources {
  std::uint32_t registers = 0;
  /// Nothing if the kernel's calls leave it open.
  std::optional<std::uint32_t> stack = 0;
  /// Stores and loads together. Nothing if the cubin does not tell them from other use of the
  /// stack.
  std::optional<std::uint32_t> spills = 0;
  std::uint32_t shared = 0;
  std::uint32_t constant = 0;

  auto operator<=>(const Resources&) const = default;
};

/// In rising order. A stub does no more than print, fail or return.
enum class Body : std::uint8_t { stub, unknown, real };

struct KernelFacts {
  /// The bytes that it has to itself.
  std::uint64_t size = 0;
  /// Only a cubin has them.
  std::optional<Resources> resources = {};
  /// A hash of its launch bounds, its instructions and those that it calls, without the names that
  /// change with a build.
  std::uint64_t code = 0;
  Body body = Body::unknown;
};

enum class Part : std::uint8_t {
  code,
  family_code,
  ptx,
  names,
  constants,
  attributes,
  debug,
  data
};
inline constexpr std::size_t part_count = 8;

struct ImageFacts {
  /// The symbols point into the image.
  std::map<std::string_view, KernelFacts> kernels;
  /// A hash of each variable's initial value, and of each function that no kernel calls by name.
  std::map<std::string_view, std::uint64_t> others = {};
  /// The bytes of device functions, variables and debug data.
  std::uint64_t shared = 0;
  /// All its bytes, by Part, but for headers and padding.
  std::array<std::uint64_t, part_count> parts = {};

  std::uint64_t& bytes_of(Part part) { return parts[static_cast<std::size_t>(part)]; }
};

/// `code`, `body` and `others` take time, and are filled in only for those who ask.
enum class Depth : std::uint8_t { sizes, instructions };

/// A kernel has the sections that are named after it.
ImageFacts cubin_facts(Bytes cubin, Depth depth);
/// A kernel has its text from `.entry` to the closing brace.
ImageFacts ptx_facts(std::string_view text, Depth depth);

inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t more) {
  return std::rotl(hash ^ more, 23) * 0x9e3779b97f4a7c15;
}

/// Four lanes make it several times faster than std::hash. It guards against no attacker.
inline std::uint64_t hash_of(Bytes bytes) {
  std::array<std::uint64_t, 4> lanes = {bytes.size(), 1, 2, 3};
  for (; bytes.size() >= sizeof lanes; bytes.remove_prefix(sizeof lanes)) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      lanes[lane] = mixed(lanes[lane], load<std::uint64_t>(bytes, 8 * lane));
    }
  }
  return mixed(mixed(mixed(mixed(std::hash<Bytes>()(bytes), lanes[0]), lanes[1]), lanes[2]),
               lanes[3]);
}

}  // namespace fatbin

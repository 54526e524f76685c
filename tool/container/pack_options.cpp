#include "container/pack_options.hpp"

#include <array>

#include "support/error.hpp"
#include "support/text.hpp"

namespace fatbin {
namespace {

/// fatbinary compresses a larger cubin without being asked.
constexpr std::uint64_t largest_plain_cubin = 10'000'000;

template <typename Value>
Value choose(std::string_view what, std::string_view text,
             std::initializer_list<std::pair<std::string_view, Value>> choices) {
  Strings names;
  for (const auto& [name, value] : choices) {
    if (name == text) {
      return value;
    }
    names.emplace_back(name);
  }
  throw Error("'{}' is not a value for {}; choose from {}", text, what, join(names, ", "));
}

int parse_level(std::string_view text) {
  std::string_view digits = text;
  const bool negative = consume(digits, "-");
  const auto level = parse_number(digits);
  if (!level || *level > (negative ? 131072 : highest_zstd_level)) {
    throw Error("'{}' is not a value for --compress-level; zstd's levels end at {}", text,
                highest_zstd_level);
  }
  return negative ? -static_cast<int>(*level) : static_cast<int>(*level);
}

}  // namespace

CompressMode parse_compress_mode(std::string_view text) {
  return choose<CompressMode>("--compress-mode", text,
                              {{"default", CompressMode::balance},
                               {"none", CompressMode::none},
                               {"speed", CompressMode::speed},
                               {"balance", CompressMode::balance},
                               {"size", CompressMode::size}});
}

Compression compression_for(CompressMode mode) {
  switch (mode) {
    case CompressMode::speed:
      return {Codec::lz4, 2};
    case CompressMode::balance:
      return {Codec::zstd, 5};
    case CompressMode::size:
      return {Codec::zstd, 19};
    default:
      return {};
  }
}

bool PackOptions::set_switch(std::string_view name) {
  const std::array<std::pair<std::string_view, bool*>, 8> switches = {{
      {"32", &bits_32_},
      {"64", &bits_64_},
      {"g", &debug_},
      {"c", &relocatable_},
      {"cuda", &cuda_},
      {"opencl", &opencl_},
      {"concat", &concat_},
      {"compress-all", &compress_all_},
  }};
  for (const auto& [switch_name, setting] : switches) {
    if (switch_name == name) {
      *setting = true;
      return true;
    }
  }
  return false;
}

bool PackOptions::set(std::string_view name, std::optional<std::string_view> value) {
  if (!value) {
    return set_switch(name);
  }
  if (name == "compress") {
    compress_ = choose<bool>("--compress", *value, {{"true", true}, {"false", false}}) && compress_;
  } else if (name == "compress-mode") {
    mode_ = parse_compress_mode(*value);
  } else if (name == "compress-level") {
    level_ = parse_level(*value);
  } else if (name == "host") {
    host_ = choose<std::uint64_t>(
        "--host", *value,
        {{"linux", flag::host_linux}, {"mac", flag::host_mac}, {"windows", flag::host_windows}});
  } else {
    return false;
  }
  return true;
}

void PackOptions::validate() const {
  if (bits_32_ && bits_64_) {
    throw Error("--32 and --64 exclude one another");
  }
  if (cuda_ && opencl_) {
    throw Error("--cuda and --opencl exclude one another");
  }
  if (concat_ && codec_and_level().codec == Codec::none) {
    throw Error("--concat needs compression; leave out --compress=false and --compress-mode=none");
  }
}

std::uint64_t PackOptions::flags() const {
  return host_ | (bits_32_ ? 0 : flag::is_64_bit) | (debug_ ? flag::debug : 0) |
         (cuda_ ? flag::cuda : 0) | (opencl_ ? flag::opencl : 0);
}

Compression PackOptions::codec_and_level() const {
  if (!compress_) {
    return {};
  }
  return level_ ? Compression{Codec::zstd, *level_} : compression_for(mode_);
}

Compression PackOptions::compression(Kind kind, std::uint64_t size) const {
  // A level replaces the mode altogether, and with it the size mode's effect on cubins.
  const bool cubins_too = debug_ || relocatable_ || compress_all_ || size > largest_plain_cubin ||
                          (mode_ == CompressMode::size && !level_);
  return kind != Kind::cubin || cubins_too ? codec_and_level() : Compression{};
}

}  // namespace fatbin

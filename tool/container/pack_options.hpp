#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "container/entry.hpp"

namespace fatbin {

enum class CompressMode : std::uint8_t { none, speed, balance, size };

CompressMode parse_compress_mode(std::string_view text);
Compression compression_for(CompressMode mode);

/// The settings that the command and the C API share.
class PackOptions {
 public:
  /// Applies an option by its one-dash name without the dash, such as `compress-mode` or `g`.
  /// Returns false if there is no such option, and throws if the value is wrong.
  bool set(std::string_view name, std::optional<std::string_view> value);
  /// With `-concat`, NVIDIA's library makes a group even of one image. Their command does not.
  void group_single_images() { smallest_group_ = 1; }
  /// Throws if the options contradict one another.
  void validate() const;

  [[nodiscard]] bool is_64_bit() const { return !bits_32_; }
  [[nodiscard]] bool concatenates() const { return concat_; }
  [[nodiscard]] std::size_t smallest_group() const { return smallest_group_; }
  /// The flags that every new entry gets.
  [[nodiscard]] std::uint64_t flags() const;
  [[nodiscard]] Compression compression(Kind kind, std::uint64_t size) const;

 private:
  bool set_switch(std::string_view name);
  [[nodiscard]] Compression codec_and_level() const;

  bool bits_32_ = false;
  bool bits_64_ = false;
  bool debug_ = false;
  bool relocatable_ = false;
  bool cuda_ = false;
  bool opencl_ = false;
  bool concat_ = false;
  bool compress_ = true;
  bool compress_all_ = false;
  std::size_t smallest_group_ = 2;
  CompressMode mode_ = CompressMode::balance;
  std::optional<int> level_;
  std::uint64_t host_ = flag::host_linux;
};

}  // namespace fatbin

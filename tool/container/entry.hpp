// One image in a fatbin: EntryHeader, a tail with the identifier and options, then the payload.
// Integers are little-endian and each part is padded to 8 bytes. See docs/formats.md.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "image/arch.hpp"
#include "image/kind.hpp"
#include "support/bytes.hpp"
#include "support/codec.hpp"

namespace fatbin {

namespace flag {
inline constexpr std::uint64_t is_64_bit = 0x1;
inline constexpr std::uint64_t debug = 0x2;
inline constexpr std::uint64_t cuda = 0x4;
inline constexpr std::uint64_t opencl = 0x8;
inline constexpr std::uint64_t host_linux = 0x10;
inline constexpr std::uint64_t host_mac = 0x20;
inline constexpr std::uint64_t host_windows = 0x40;
inline constexpr std::uint64_t unknown_codecs = 0x5000;
inline constexpr std::uint64_t lz4 = 0x2000;
inline constexpr std::uint64_t zstd = 0x8000;
inline constexpr std::uint64_t scrambled = 0x10000;
inline constexpr std::uint64_t suffix_a = 0x100000;
inline constexpr std::uint64_t suffix_f = 0x200000;
inline constexpr std::uint64_t exports_compatibility = 0x1000000;
}  // namespace flag

struct EntryHeader {
  Kind kind = Kind::cubin;
  std::uint16_t format = 0x0101;
  std::uint32_t header_size = 0;  ///< with the tail
  std::uint64_t payload_size = 0;
  std::uint32_t compressed_size = 0;  ///< without padding; 0 if not compressed
  std::uint32_t options_offset = 0;   ///< of an OptionsDescriptor; 0 if there is none
  std::uint16_t version_minor = 0;
  std::uint16_t version_major = 0;
  std::uint32_t sm = 0;
  std::uint32_t identifier_offset = 0;
  std::uint32_t identifier_size = 0;
  std::uint64_t flags = 0;
  std::uint64_t scrambling = 0;
  std::uint64_t decoded_size = 0;  ///< 0 if not compressed
};

struct OptionsDescriptor {
  std::uint32_t offset;
  std::uint32_t size;
};

/// An image that is compressed together with others, in a group or a solid pack.
struct SharedStorage {
  enum class Form : std::uint8_t { group, solid };

  Form form;
  Codec codec;
  std::uint64_t stored_size;
  std::function<Blob()> payload;
};

/// The header and tail are kept as they were read, so that fields we do not know survive.
class Entry {
 public:
  /// A new, uncompressed entry. The sizes and offsets in `header` are filled in.
  Entry(const EntryHeader& header, std::string_view identifier, std::optional<Bytes> options,
        Blob payload);
  /// An entry from a file. `head` is the header with its tail, whatever `header` says.
  Entry(const EntryHeader& header, const Blob& head, Blob payload);
  Entry(const EntryHeader& header, const Blob& head, SharedStorage storage);

  [[nodiscard]] const EntryHeader& header() const { return header_; }
  [[nodiscard]] Kind kind() const { return header_.kind; }
  [[nodiscard]] Arch arch() const;
  [[nodiscard]] Version code_version() const;
  /// Such as `cubin sm_90a`.
  [[nodiscard]] std::string describe() const;
  [[nodiscard]] std::string_view identifier() const;
  /// For a cubin this is its `.nv.compat` section, not text.
  [[nodiscard]] std::optional<Bytes> options() const;
  [[nodiscard]] const std::optional<SharedStorage>& shared() const { return shared_; }

  [[nodiscard]] Codec codec() const;
  [[nodiscard]] bool is_scrambled() const { return (header_.flags & flag::scrambled) != 0; }
  /// Scrambled LTO IR, unknown codecs and unknown kinds can only be carried along.
  [[nodiscard]] bool is_opaque() const;
  [[nodiscard]] std::uint64_t stored_size() const;
  [[nodiscard]] std::uint64_t size() const;

  [[nodiscard]] Blob stored_payload() const;
  /// The payload, decompressed. It may end in padding.
  [[nodiscard]] Blob decode() const;
  /// The image as its compiler wrote it, as far as padding can be told from content.
  [[nodiscard]] Blob image() const;

  [[nodiscard]] Entry recompressed(Compression compression) const;
  /// The header and its tail.
  [[nodiscard]] std::string head() const;
  void append_to(Rope& output) const;

 private:
  void set_payload(Blob payload);
  [[nodiscard]] Bytes tail_slice(std::uint64_t offset, std::uint64_t size) const;

  EntryHeader header_;
  Blob tail_;
  Blob payload_;
  std::optional<SharedStorage> shared_;
};

/// Stands for an image of a kind that no fatbin holds, so that it can be listed and extracted.
Entry foreign_entry(Kind kind, Arch arch, Version version, const Blob& image);

std::uint64_t flags_for(Arch::Suffix suffix);

}  // namespace fatbin

#include "container/entry.hpp"

#include "image/cubin.hpp"
#include "image/tileir.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

constexpr std::uint32_t fixed_size = sizeof(EntryHeader);

std::uint32_t to_field(std::uint64_t value) {
  if (value > 0xffff0000) {
    throw Error("an identifier or an option string is too long for a fatbin");
  }
  return static_cast<std::uint32_t>(value);
}

}  // namespace

Entry::Entry(const EntryHeader& header, std::string_view identifier, std::optional<Bytes> options,
             Blob payload)
    : header_(header) {
  std::string tail;
  header_.identifier_offset = identifier.empty() ? 0 : fixed_size;
  header_.identifier_size = to_field(identifier.size());
  if (!identifier.empty()) {
    tail.append(identifier).push_back('\0');
    pad(tail, 8);
  }
  header_.options_offset = options ? to_field(fixed_size + tail.size()) : 0;
  if (options) {
    tail += to_bytes(OptionsDescriptor{header_.options_offset + 8, to_field(options->size())});
    // fatbinary puts the NUL before a cubin's data, and after any text.
    if (header_.kind == Kind::cubin) {
      tail.append(1, '\0').append(*options);
    } else {
      tail.append(*options).push_back('\0');
    }
    pad(tail, 8);
  }
  header_.header_size = to_field(fixed_size + tail.size());
  tail_ = Blob(std::move(tail));
  set_payload(std::move(payload));
}

Entry::Entry(const EntryHeader& header, const Blob& head, Blob payload)
    : header_(header), payload_(std::move(payload)) {
  if (head.size() < fixed_size || head.size() % 8 != 0) {
    throw Error("damaged: an entry's header cannot have {} bytes", head.size());
  }
  header_.header_size = static_cast<std::uint32_t>(head.size());
  tail_ = head.slice(fixed_size, head.size() - fixed_size);
  // Checked once here, so that a damaged entry is refused before anything is printed or written.
  static_cast<void>(identifier());
  static_cast<void>(options());
  if ((codec() == Codec::lz4 || codec() == Codec::zstd) &&
      header_.compressed_size > header_.payload_size) {
    throw Error("damaged: an entry of {} bytes cannot hold {} compressed ones",
                header_.payload_size, header_.compressed_size);
  }
}

Entry::Entry(const EntryHeader& header, const Blob& head, SharedStorage storage)
    : Entry(header, head, Blob()) {
  shared_ = std::move(storage);
}

void Entry::set_payload(Blob payload) {
  header_.payload_size = align_up(payload.size(), 8);
  payload_ = std::move(payload);
  shared_.reset();
}

Bytes Entry::tail_slice(std::uint64_t offset, std::uint64_t size) const {
  if (size == 0) {
    return {};
  }
  if (offset < fixed_size || offset + size > header_.header_size) {
    throw Error("damaged: an entry's identifier or options lie outside its header");
  }
  return tail_.bytes().substr(offset - fixed_size, size);
}

Arch Entry::arch() const {
  if ((header_.flags & flag::suffix_a) != 0) {
    return {header_.sm, Arch::Suffix::exact};
  }
  return {header_.sm,
          (header_.flags & flag::suffix_f) != 0 ? Arch::Suffix::family : Arch::Suffix::none};
}

Version Entry::code_version() const {
  const std::uint32_t major = header_.version_major;
  return kind() == Kind::tileir ? Version{major >> 8, major & 0xff}
                                : Version{major, header_.version_minor};
}

std::string Entry::describe() const {
  return formatted("{} sm_{}", name_of(kind()), arch().name());
}

std::string_view Entry::identifier() const {
  return is_known(kind()) ? tail_slice(header_.identifier_offset, header_.identifier_size) : "";
}

std::optional<Bytes> Entry::options() const {
  if (header_.options_offset == 0 || !is_known(kind())) {
    return std::nullopt;
  }
  const auto descriptor =
      load<OptionsDescriptor>(tail_slice(header_.options_offset, sizeof(OptionsDescriptor)));
  return tail_slice(std::uint64_t{descriptor.offset} + (kind() == Kind::cubin ? 1 : 0),
                    descriptor.size);
}

Codec Entry::codec() const {
  switch (header_.flags & (flag::lz4 | flag::zstd | flag::unknown_codecs)) {
    case 0:
      return Codec::none;
    case flag::lz4:
      return Codec::lz4;
    case flag::zstd:
      return Codec::zstd;
    default:
      return Codec::unknown;
  }
}

bool Entry::is_opaque() const {
  return is_scrambled() || codec() == Codec::unknown || !is_known(kind());
}

std::uint64_t Entry::stored_size() const {
  if (shared_) {
    return shared_->stored_size;
  }
  return codec() == Codec::none ? header_.payload_size : header_.compressed_size;
}

std::uint64_t Entry::size() const {
  return codec() == Codec::none ? header_.payload_size : header_.decoded_size;
}

Blob Entry::stored_payload() const { return shared_ ? shared_->payload() : payload_; }

Blob Entry::decode() const {
  if (is_scrambled() || codec() == Codec::unknown) {
    throw Error("{} is {}, and cannot be decoded", describe(),
                is_scrambled() ? "scrambled" : "compressed in an unknown way");
  }
  Blob stored = stored_payload();
  if (codec() == Codec::none) {
    return stored;
  }
  return decompress(slice(stored.bytes(), 0, header_.compressed_size), codec(), size());
}

Blob Entry::image() const {
  Blob decoded = decode();
  if (is_ptx(kind())) {
    return decoded.share(c_string(decoded.bytes()));
  }
  if (kind() == Kind::cubin && codec() == Codec::none && is_cubin(decoded.bytes())) {
    return decoded.slice(0, cubin_size(decoded.bytes()));
  }
  if (kind() == Kind::tileir) {
    return decoded.share(unpadded_tileir(decoded.bytes()));
  }
  return decoded;
}

Entry Entry::recompressed(Compression compression) const {
  // tileiras refuses padding, which compression would make a part of the image.
  Blob payload = kind() == Kind::tileir ? image() : decode();
  Entry result = *this;
  result.header_.flags &= ~(flag::lz4 | flag::zstd);
  result.header_.compressed_size = 0;
  result.header_.decoded_size = 0;
  if (compression.codec != Codec::none) {
    result.header_.flags |= compression.codec == Codec::lz4 ? flag::lz4 : flag::zstd;
    result.header_.decoded_size = payload.size();
    payload = compress(payload.bytes(), compression);
    result.header_.compressed_size = static_cast<std::uint32_t>(payload.size());
  }
  result.set_payload(std::move(payload));
  return result;
}

std::string Entry::head() const {
  if (is_foreign(kind())) {
    throw Error("no fatbin or pack can hold {}", describe());
  }
  return to_bytes(header_).append(tail_.bytes());
}

void Entry::append_to(Rope& output) const {
  const Blob payload = stored_payload();
  output.append(head());
  output.append(payload);
  output.append(std::string(header_.payload_size - payload.size(), '\0'));
}

Entry foreign_entry(Kind kind, Arch arch, Version version, const Blob& image) {
  const EntryHeader header{.kind = kind,
                           .payload_size = image.size(),
                           .version_minor = static_cast<std::uint16_t>(version.minor),
                           .version_major = static_cast<std::uint16_t>(version.major),
                           .sm = arch.sm,
                           .flags = flag::is_64_bit | flags_for(arch.suffix)};
  return {header, Blob(to_bytes(header)), image};
}

std::uint64_t flags_for(Arch::Suffix suffix) {
  if (suffix == Arch::Suffix::none) {
    return 0;
  }
  return suffix == Arch::Suffix::exact ? flag::suffix_a : flag::suffix_f;
}

}  // namespace fatbin

// Checked access to little-endian binary data, and containers that pass it on without copying.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace fatbin {

static_assert(std::endian::native == std::endian::little, "every CUDA host is little-endian");

using Bytes = std::string_view;

[[noreturn]] void throw_out_of_bounds(Bytes bytes, std::uint64_t offset, std::uint64_t size);

/// Every offset and size that comes from a file passes through here.
inline Bytes slice(Bytes bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) {
    throw_out_of_bounds(bytes, offset, size);
  }
  return bytes.substr(offset, size);
}

/// Copies out an integer, or a record without padding.
template <typename T>
T load(Bytes bytes, std::uint64_t offset = 0) {
  static_assert(std::has_unique_object_representations_v<T>);
  T value;
  const Bytes field = slice(bytes, offset, sizeof value);
  std::memcpy(&value, field.data(), field.size());
  return value;
}

template <typename T>
std::string to_bytes(const T& value) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Where `part`, which must lie within `whole`, starts in it.
inline std::uint64_t offset_in(Bytes whole, Bytes part) {
  return static_cast<std::uint64_t>(part.data() - whole.data());
}

/// The text from `offset` to the next NUL or the end.
Bytes c_string(Bytes bytes, std::uint64_t offset = 0);

constexpr std::uint64_t align_up(std::uint64_t value, std::uint64_t alignment) {
  return (value + alignment - 1) / alignment * alignment;
}

/// Do only the zeros that fill up the last 8 bytes follow `end`?
inline bool is_padding(Bytes bytes, std::uint64_t end) {
  return align_up(end, 8) == bytes.size() && bytes.find_first_not_of('\0', end) == Bytes::npos;
}

inline void pad(std::string& bytes, std::size_t alignment) {
  bytes.resize(align_up(bytes.size(), alignment));
}

/// Immutable bytes that keep their storage, such as a mapped file, alive. Copies are cheap.
class Blob {
 public:
  Blob() = default;
  explicit Blob(std::string bytes);
  Blob(Bytes bytes, std::shared_ptr<const void> owner) : bytes_(bytes), owner_(std::move(owner)) {}

  [[nodiscard]] Bytes bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] Blob slice(std::uint64_t offset, std::uint64_t size) const {
    return {fatbin::slice(bytes_, offset, size), owner_};
  }
  /// `part` must lie within these bytes.
  [[nodiscard]] Blob share(Bytes part) const { return {part, owner_}; }

 private:
  Bytes bytes_;
  std::shared_ptr<const void> owner_;
};

/// Lets `fill` write into uninitialised memory, so that pages which stay unused cost nothing.
template <typename Fill>
Blob fill_buffer(std::size_t capacity, const Fill& fill) {
  const std::shared_ptr<void> buffer(::operator new(capacity),
                                     [](void* start) { ::operator delete(start); });
  char* data = static_cast<char*>(buffer.get());
  return {Bytes(data, fill(data, capacity)), buffer};
}

/// Output under construction: a sequence of blobs, so that large payloads are never copied.
class Rope {
 public:
  Rope() = default;
  explicit Rope(Blob piece) { append(std::move(piece)); }
  explicit Rope(std::string piece) { append(std::move(piece)); }

  void append(Blob piece);
  void append(std::string piece) { append(Blob(std::move(piece))); }
  void append(const Rope& other);
  void pad(std::size_t alignment);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] const std::vector<Blob>& pieces() const { return pieces_; }
  [[nodiscard]] Blob flatten() const;
  /// Pieces that lie at their place in `bytes` are not read.
  [[nodiscard]] bool equals(Bytes bytes) const;

 private:
  std::vector<Blob> pieces_;
  std::uint64_t size_ = 0;
};

}  // namespace fatbin

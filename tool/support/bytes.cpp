#include "support/bytes.hpp"

#include "support/error.hpp"

namespace fatbin {

void throw_out_of_bounds(Bytes bytes, std::uint64_t offset, std::uint64_t size) {
  throw Error("truncated or damaged: {} bytes are needed at offset {}, but the data ends at {}",
              size, offset, bytes.size());
}

Bytes c_string(Bytes bytes, std::uint64_t offset) {
  slice(bytes, offset, 0);
  const Bytes rest = bytes.substr(offset);
  return rest.substr(0, rest.find('\0'));
}

Blob::Blob(std::string bytes) {
  auto owner = std::make_shared<const std::string>(std::move(bytes));
  bytes_ = *owner;
  owner_ = std::move(owner);
}

void Rope::append(Blob piece) {
  if (piece.size() != 0) {
    size_ += piece.size();
    pieces_.push_back(std::move(piece));
  }
}

void Rope::append(const Rope& other) {
  pieces_.insert(pieces_.end(), other.pieces_.begin(), other.pieces_.end());
  size_ += other.size_;
}

void Rope::pad(std::size_t alignment) {
  append(std::string(align_up(size_, alignment) - size_, '\0'));
}

bool Rope::equals(Bytes bytes) const {
  if (bytes.size() != size_) {
    return false;
  }
  for (const Blob& piece : pieces_) {
    if (piece.bytes().data() != bytes.data() && !bytes.starts_with(piece.bytes())) {
      return false;
    }
    bytes.remove_prefix(piece.size());
  }
  return true;
}

Blob Rope::flatten() const {
  if (pieces_.size() == 1) {
    return pieces_.front();
  }
  std::string bytes;
  bytes.reserve(size_);
  for (const Blob& piece : pieces_) {
    bytes += piece.bytes();
  }
  return Blob(std::move(bytes));
}

}  // namespace fatbin

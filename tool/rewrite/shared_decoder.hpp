// The libraries of a wheel share one decoder, which becomes a file beside the largest of them.
#pragma once

#include "package/zip.hpp"

namespace fatbin {

class SharedDecoder {
 public:
  /// `contents` has the bytes of those members that may be shrunk.
  SharedDecoder(const std::vector<ZipMember>& members, const std::vector<Blob>& contents);

  /// Empty if that member must have a decoder of its own.
  [[nodiscard]] std::string path_from(const std::string& member) const;
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::size_t neighbour() const { return neighbour_; }

 private:
  std::string name_;
  std::size_t neighbour_ = 0;
};

}  // namespace fatbin

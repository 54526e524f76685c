#pragma once

#include <map>
#include <string>
#include <vector>

#include "container/entry.hpp"
#include "container/pack_options.hpp"
#include "support/error.hpp"

namespace fatbin {

/// A refusal for which the C API has a result code of its own.
class ImageError : public Error {
 public:
  enum class Cause : std::uint8_t { wrong_arch, wrong_class, no_ptx_version, identifier_reused };

  ImageError(Cause cause, const std::string& message) : Error("{}", message), cause_(cause) {}
  [[nodiscard]] Cause cause() const { return cause_; }

 private:
  Cause cause_;
};

struct Image {
  Kind kind;
  Arch arch;
  /// PTX has no final NUL here.
  Blob content;
  std::string identifier = {};
  std::string options = {};
};

/// The uncompressed entry for an image. It refuses only what NVIDIA's packer refuses.
Entry make_entry(const Image& image, const PackOptions& options);

/// Builds the same bytes as NVIDIA's packer. A refused input leaves it as it was.
class Packer {
 public:
  explicit Packer(const PackOptions& options);

  void add(const Image& image) { entries_.push_back(make_entry(image, options_)); }
  /// Adds the relocatable PTX of a host object or archive, and returns the number of images.
  std::size_t add_relocatable_ptx(const Blob& host_file);

  /// Without relocatable PTX.
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  [[nodiscard]] Rope pack() const;

 private:
  PackOptions options_;
  std::vector<Entry> entries_;
  /// By identifier and architecture. These come last, with the newest architecture first.
  std::map<std::pair<std::string, std::uint32_t>, Entry, std::greater<>> relocatable_;
};

}  // namespace fatbin

// Divides the bytes of images among their kernels.
#pragma once

#include <set>
#include <span>

#include "image/facts.hpp"
#include "inspect/totals.hpp"

namespace fatbin {

struct KernelCost {
  /// Of the symbols that differ only as lasting_symbol() allows, the first in order.
  std::string symbol;
  /// `size` is what the kernel has to itself, decoded. `stored_size` is an estimate: an image is
  /// compressed as a whole, so its stored bytes are divided in proportion to that.
  Total total = {};
  /// The most containers that hold it for one architecture and kind.
  std::uint64_t modules = 0;
  /// The stored bytes of all copies of one size but the largest, for each architecture and kind.
  std::uint64_t repeated_size = 0;
  /// An architecture comes more than once if its copies differ.
  std::set<std::pair<Arch, Resources>> resources = {};
};

struct KernelShare {
  /// An index into KernelCosts::kernels.
  std::size_t kernel;
  std::uint64_t stored_size;
  std::uint64_t size;
  std::optional<Resources> resources;
};

struct DividedImage {
  std::size_t file;
  std::size_t container;
  const Entry* entry;
  /// False for a kind of image that we cannot look into.
  bool readable = false;
  std::vector<KernelShare> shares = {};
  /// Its decoded bytes, as in ImageFacts.
  std::array<std::uint64_t, part_count> parts = {};

  /// The stored bytes that no kernel has a share in.
  [[nodiscard]] std::uint64_t remainder() const;
  /// An estimate, as for a kernel.
  [[nodiscard]] std::uint64_t stored_size_of(Part part) const;
};

struct KernelCosts {
  /// In the order of their lasting symbols.
  std::vector<KernelCost> kernels;
  std::vector<DividedImage> images;
};

/// Decodes one image on each thread at a time, and keeps each name once. The result points into
/// `files`.
KernelCosts measure_kernels(std::span<const ListedFile> files);

}  // namespace fatbin

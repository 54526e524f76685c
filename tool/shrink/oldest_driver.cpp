#include "shrink/oldest_driver.hpp"

#include <algorithm>

#include "container/selection.hpp"

namespace fatbin {
namespace {

constexpr Version first_nvlink_with_zstd = {12, 8};

Version oldest_reader_of(const Entry& image, std::uint32_t sm, bool is_linked_later,
                         bool counts_codecs) {
  const bool has_zstd = image.codec() == Codec::zstd ||
                        (image.shared() && image.shared()->form == SharedStorage::Form::group);
  if (counts_codecs && has_zstd) {
    return first_nvlink_with_zstd;
  }
  const Version oldest =
      std::max(oldest_driver_for(image.kind(), image.code_version(), sm), first_driver_for_gpu(sm));
  return counts_codecs && is_linked_later && oldest < first_nvlink_with_zstd ? Version() : oldest;
}

}  // namespace

Version oldest_reader_of(const std::vector<Container>& containers, bool counts_codecs) {
  std::optional<Version> oldest;
  for (const std::uint32_t sm : gpus_to_consider(containers)) {
    std::optional<Version> needed;
    for (const Container& container : containers) {
      const bool is_linked_later =
          container.in_relocatable_section && container.host == Container::Host::object;
      const std::vector<const Entry*> images = images_for_gpu(container.entries, sm);
      if (!images.empty()) {
        needed = std::max(needed.value_or(Version()),
                          oldest_reader_of(*images.front(), sm, is_linked_later, counts_codecs));
      }
    }
    oldest = needed ? std::min(oldest.value_or(*needed), *needed) : oldest;
  }
  return oldest.value_or(Version());
}

}  // namespace fatbin

#include "container/selection.hpp"

#include <algorithm>

#include "image/compatibility.hpp"
#include "image/cubin.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

template <typename Fits>
std::vector<const Entry*> best_first(std::span<const Entry> entries, const Fits& fits) {
  std::vector<const Entry*> found;
  for (const Entry& entry : entries) {
    if (fits(entry)) {
      found.push_back(&entry);
    }
  }
  std::ranges::sort(found, std::greater(), [&](const Entry* entry) {
    return std::tuple(entry->kind() == Kind::cubin, entry->kind() == Kind::ptx, entry->arch(),
                      entries.data() - entry);
  });
  return found;
}

}  // namespace

std::vector<const Entry*> images_for_gpu(std::span<const Entry> entries, std::uint32_t sm) {
  return best_first(entries, [&](const Entry& entry) {
    return runs_on(entry.kind(), entry.arch(), sm) != Fit::no;
  });
}

const Entry* image_for_link(std::span<const Entry> entries, Arch arch, bool lto) {
  for (const Fit fit : {Fit::yes, Fit::doubtful}) {
    const auto found = best_first(entries, [&](const Entry& entry) {
      const Kind kind = entry.kind();
      const bool wanted = lto ? kind == Kind::ltoir : kind == Kind::cubin || kind == Kind::ptx;
      return wanted && links_into(kind, entry.arch(), arch) == fit;
    });
    if (!found.empty()) {
      return found.front();
    }
  }
  return nullptr;
}

void require_relocatable(const Entry& entry) {
  if (entry.kind() == Kind::cubin && !CubinHeader::read(entry.decode().bytes()).relocatable) {
    throw Error(
        "{} is not relocatable, so a device link would drop it; "
        "build it with RELOCATABLE or nvcc -rdc=true",
        entry.describe());
  }
}

}  // namespace fatbin

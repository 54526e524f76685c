#include "inspect/kernel_costs.hpp"

#include <algorithm>
#include <mutex>

#include "inspect/kernels.hpp"
#include "inspect/symbols.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

/// Numbers kernels as the threads meet them.
class KernelTable {
 public:
  std::size_t number(std::string_view symbol) {
    std::string key = lasting_symbol(symbol);
    const std::scoped_lock lock(mutex_);
    const auto [place, is_new] = numbers_.try_emplace(std::move(key), symbols_.size());
    if (is_new) {
      symbols_.emplace_back(symbol);
    } else if (symbol < symbols_[place->second]) {
      symbols_[place->second] = symbol;
    }
    return place->second;
  }

  /// Numbers them anew, so that the result does not depend on the threads.
  void move_into(KernelCosts& costs) {
    std::vector<std::size_t> final_numbers(symbols_.size());
    for (const auto& [key, number] : numbers_) {
      final_numbers[number] = costs.kernels.size();
      costs.kernels.push_back({std::move(symbols_[number])});
    }
    for (DividedImage& image : costs.images) {
      for (KernelShare& share : image.shares) {
        share.kernel = final_numbers[share.kernel];
      }
    }
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::size_t> numbers_;
  Strings symbols_;
};

void divide(DividedImage& image, KernelTable& table) {
  const Entry& entry = *image.entry;
  read_facts(entry, Depth::sizes, [&](const ImageFacts& facts) {
    image.readable = true;
    image.parts = facts.parts;
    const double ratio = stored_share_of(entry, facts);
    std::uint64_t left = entry.stored_size();
    image.shares.reserve(facts.kernels.size());
    for (const auto& [symbol, kernel] : facts.kernels) {
      const auto stored =
          std::min(left, static_cast<std::uint64_t>(ratio * static_cast<double>(kernel.size)));
      left -= stored;
      image.shares.push_back({table.number(symbol), stored, kernel.size, kernel.resources});
    }
  });
}

/// Repeats count as repeats only if one could stand in for the other: not those for different
/// GPUs, and not the input of a device link beside its result.
void sum_up(KernelCosts& costs, std::span<const ListedFile> files) {
  std::map<std::pair<Slot, bool>, std::vector<const DividedImage*>> alike;
  for (const DividedImage& image : costs.images) {
    const bool relocatable = files[image.file].containers[image.container].in_relocatable_section;
    alike[{{image.entry->arch(), image.entry->kind()}, relocatable}].push_back(&image);
  }
  struct Repeats {
    const Container* last = nullptr;
    std::uint64_t count = 0;
    std::uint64_t largest = 0;
  };
  for (const auto& [slot, images] : alike) {
    std::map<std::pair<std::size_t, std::uint64_t>, Repeats> seen;
    for (const DividedImage* image : images) {
      const Container* container = &files[image->file].containers[image->container];
      for (const KernelShare& share : image->shares) {
        KernelCost& kernel = costs.kernels[share.kernel];
        kernel.total.add({1, share.stored_size, share.size});
        if (share.resources) {
          kernel.resources.emplace(image->entry->arch(), *share.resources);
        }
        if (Repeats& copies = seen[{share.kernel, share.size}]; copies.last != container) {
          kernel.repeated_size += std::min(copies.largest, share.stored_size);
          copies = {container, copies.count + 1, std::max(copies.largest, share.stored_size)};
          kernel.modules = std::max(kernel.modules, copies.count);
        }
      }
    }
  }
}

}  // namespace

std::uint64_t DividedImage::remainder() const {
  std::uint64_t rest = entry->stored_size();
  for (const KernelShare& share : shares) {
    rest -= share.stored_size;
  }
  return rest;
}

std::uint64_t DividedImage::stored_size_of(Part part) const {
  const auto whole = static_cast<double>(std::max<std::uint64_t>(entry->size(), 1));
  const auto bytes = static_cast<double>(parts[static_cast<std::size_t>(part)]);
  return static_cast<std::uint64_t>(std::min(bytes / whole, 1.0) *
                                    static_cast<double>(entry->stored_size()));
}

KernelCosts measure_kernels(std::span<const ListedFile> files) {
  KernelCosts costs;
  std::vector<std::uint64_t> sizes;
  for (std::size_t file = 0; file < files.size(); ++file) {
    for (std::size_t container = 0; container < files[file].containers.size(); ++container) {
      for (const Entry& entry : files[file].containers[container].entries) {
        costs.images.push_back({file, container, &entry});
        sizes.push_back(entry.size());
      }
    }
  }
  KernelTable table;
  parallel_for(sizes, [&](std::size_t job) {
    DividedImage& image = costs.images[job];
    about(formatted("{}: container {}: {}", files[image.file].path, image.container,
                    image.entry->describe()),
          [&] { divide(image, table); });
  });
  table.move_into(costs);
  sum_up(costs, files);
  return costs;
}

}  // namespace fatbin

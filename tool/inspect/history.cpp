#include "inspect/history.hpp"

#include <bitset>
#include <mutex>
#include <unordered_map>

#include "inspect/device_code.hpp"
#include "inspect/kernels.hpp"
#include "inspect/ranking.hpp"
#include "inspect/symbols.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

/// By the place in real_gpus().
using Gpus = std::bitset<64>;

/// The copies of a kernel for one architecture and kind.
struct Copies {
  Total total;
  /// Sorted, and each once.
  std::vector<std::uint64_t> codes;
  std::optional<Resources> most;

  void add(const KernelFacts& kernel, std::uint64_t stored_size) {
    total.add({1, stored_size, kernel.size});
    if (const auto place = std::ranges::lower_bound(codes, kernel.code);
        place == codes.end() || *place != kernel.code) {
      codes.insert(place, kernel.code);
    }
    if (const std::optional<Resources>& one = kernel.resources; one && most) {
      most = {std::max(most->registers, one->registers), std::max(most->stack, one->stack),
              std::max(most->spills, one->spills), std::max(most->shared, one->shared),
              std::max(most->constant, one->constant)};
    } else {
      most = one;
    }
  }
};

/// Each array has the old build, and then the new one.
struct KernelHistory {
  std::array<std::string, 2> symbols;
  std::map<Slot, std::array<Copies, 2>> slots;
  std::array<Gpus, 2> gpus;
  std::array<Gpus, 2> gpus_with_body;

  [[nodiscard]] const std::string& symbol() const { return symbols[symbols[1].empty() ? 0 : 1]; }

  /// A new architecture would make every kernel grow, so only those that both builds have for this
  /// kernel count, if it is in both.
  [[nodiscard]] std::optional<Change> change_of_size() const {
    const bool is_in_both = !symbols[0].empty() && !symbols[1].empty();
    Change change;
    for (const auto& [slot, copies] : slots) {
      if (!is_in_both || (copies[0].total.images != 0 && copies[1].total.images != 0)) {
        change.before.add(copies[0].total);
        change.after.add(copies[1].total);
      }
    }
    return !is_in_both || change.before.size != change.after.size ? std::optional(change)
                                                                  : std::nullopt;
  }

  [[nodiscard]] std::vector<std::uint32_t> lost_gpus() const {
    const Gpus lost = (gpus[0] & ~gpus[1]) | (gpus_with_body[0] & ~gpus_with_body[1]);
    std::vector<std::uint32_t> numbers;
    for (std::size_t index = 0; index < real_gpus().size(); ++index) {
      if (const std::uint32_t sm = real_gpus()[index].sm; lost[index] && current_number(sm) == sm) {
        numbers.push_back(sm);
      }
    }
    return numbers;
  }
};

class Recorder {
 public:
  void add(std::span<const ListedFile> files, std::size_t side) {
    for (const ListedFile& file : files) {
      const DeviceCode code(file.containers, file.vendor_library);
      parallel_for(sizes_of(file.containers), [&](std::size_t index) {
        about(formatted("{}: container {}", file.path, index),
              [&] { add_container(code, file.containers[index], side); });
      });
    }
  }

  std::unordered_map<std::string, KernelHistory> histories;

 private:
  void add_container(const DeviceCode& code, const Container& container, std::size_t side) {
    std::vector<Gpus> takers(container.entries.size());
    for (std::size_t index = 0; index < real_gpus().size(); ++index) {
      if (const Entry* image = code.image_taken(container, real_gpus()[index].sm)) {
        takers[static_cast<std::size_t>(image - container.entries.data())].set(index);
      }
    }
    std::vector<std::uint64_t> sizes;
    std::ranges::transform(container.entries, std::back_inserter(sizes), &Entry::size);
    parallel_for(sizes, [&](std::size_t index) {
      const Entry& entry = container.entries[index];
      about(entry.describe(), [&] {
        read_facts(entry, Depth::instructions,
                   [&](const ImageFacts& facts) { add_image(entry, facts, takers[index], side); });
      });
    });
  }

  void add_image(const Entry& entry, const ImageFacts& facts, Gpus gpus, std::size_t side) {
    const double ratio = stored_share_of(entry, facts);
    for (const auto& [symbol, kernel] : facts.kernels) {
      std::string key = lasting_symbol(symbol);
      const std::scoped_lock lock(mutex_);
      KernelHistory& history = histories[std::move(key)];
      if (history.symbols[side].empty() || symbol < history.symbols[side]) {
        history.symbols[side] = symbol;
      }
      history.slots[{entry.arch(), entry.kind()}][side].add(
          kernel, static_cast<std::uint64_t>(ratio * static_cast<double>(kernel.size)));
      history.gpus[side] |= gpus;
      history.gpus_with_body[side] |= kernel.body == Body::stub ? Gpus() : gpus;
    }
  }

  std::mutex mutex_;
};

template <typename Row>
void rank(std::vector<Row>& rows, const std::function<std::uint64_t(const Row&)>& weigh) {
  std::vector<std::uint64_t> weights;
  for (const Row& row : rows) {
    weights.push_back(weigh(row) + 1);
  }
  std::vector<Row> sorted;
  for (const std::size_t index : ranked(weights)) {
    sorted.push_back(std::move(rows[index]));
  }
  rows = std::move(sorted);
}

}  // namespace

std::string_view Change::word(std::uint64_t Total::* measure) const {
  if (before.images == 0 || after.images == 0) {
    return before.images == 0 ? "came" : "went";
  }
  if (before.*measure == after.*measure) {
    return "same";
  }
  return before.*measure < after.*measure ? "grew" : "shrank";
}

bool CodeChange::spills_more() const {
  if (!before || !after) {
    return false;
  }
  return before->spills && after->spills ? after->spills > before->spills
                                         : after->stack.value_or(~0U) > before->stack.value_or(~0U);
}

bool CodeChange::has_more_registers() const {
  return before && after && after->registers > before->registers;
}

History history_of(std::span<const ListedFile> old_files, std::span<const ListedFile> new_files) {
  Recorder recorder;
  recorder.add(old_files, 0);
  recorder.add(new_files, 1);
  std::map<std::string_view, const KernelHistory*> in_order;
  for (const auto& [key, kernel] : recorder.histories) {
    in_order[key] = &kernel;
  }
  History history;
  for (const auto& [key, kernel] : in_order) {
    if (const auto change = kernel->change_of_size()) {
      history.sizes.emplace_back(kernel->symbol(), *change);
    }
    if (std::vector<std::uint32_t> gpus = kernel->lost_gpus(); !gpus.empty()) {
      history.lost.emplace_back(kernel->symbol(), std::move(gpus));
    }
    for (const auto& [slot, copies] : kernel->slots) {
      const auto& [before, after] = copies;
      if (!before.codes.empty() && !after.codes.empty() &&
          (before.codes != after.codes || before.most != after.most)) {
        history.code.push_back({kernel->symbol(), slot, before.most, after.most});
      }
    }
  }
  rank<std::pair<std::string, Change>>(history.sizes, [](const auto& row) {
    const auto& [before, after] = row.second;
    return std::max(before.size, after.size) - std::min(before.size, after.size);
  });
  rank<CodeChange>(history.code, [](const CodeChange& row) {
    return (row.spills_more() ? 2U : 0U) + (row.has_more_registers() ? 1U : 0U);
  });
  return history;
}

}  // namespace fatbin

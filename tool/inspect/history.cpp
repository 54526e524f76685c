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

using Copy = std::pair<std::uint64_t, std::optional<Resources>>;

template <typename Item>
void insert_sorted_once(std::vector<Item>& items, const Item& item) {
  if (const auto place = std::ranges::lower_bound(items, item);
      place == items.end() || *place != item) {
    items.insert(place, item);
  }
}

/// The copies of a kernel for one architecture and kind.
struct Copies {
  Total total;
  std::vector<Copy> distinct;
  Gpus gpus;

  /// Those that `other` lacks, or else all.
  [[nodiscard]] std::optional<Resources> most_beside(const Copies& other) const {
    std::vector<Copy> own;
    std::ranges::set_difference(distinct, other.distinct, std::back_inserter(own));
    std::optional<Resources> most;
    for (const auto& [code, one] : own.empty() ? distinct : own) {
      most = !one || !most
                 ? one
                 : Resources{std::max(most->registers, one->registers),
                             std::max(most->stack, one->stack), std::max(most->spills, one->spills),
                             std::max(most->shared, one->shared),
                             std::max(most->constant, one->constant)};
    }
    return most;
  }

  /// It is no change if only some copies have gone.
  [[nodiscard]] bool has_become(const Copies& after) const {
    return !distinct.empty() && !after.distinct.empty() && distinct != after.distinct &&
           (after.total.images >= total.images || !std::ranges::includes(distinct, after.distinct));
  }
};

/// Which GPUs get a kernel in one build, and from how many of its modules.
class Reach {
 public:
  void add(std::size_t module, Gpus gpus, bool is_stub) {
    insert_sorted_once(modules_, module);
    const auto alike = std::ranges::find_if(
        images_, [&](const Images& one) { return one.gpus == gpus && one.are_stubs == is_stub; });
    ++(alike == images_.end() ? images_.emplace_back(Images{gpus, is_stub}) : *alike).count;
  }

  /// A module that has gone as a whole is no loss while another one serves the GPU.
  [[nodiscard]] bool loses(const Reach& after, std::size_t gpu, bool counts_stubs) const {
    const std::size_t old_count = serving(gpu, counts_stubs);
    const std::size_t new_count = after.serving(gpu, counts_stubs);
    return new_count < old_count &&
           (new_count == 0 || after.modules_.size() + old_count > modules_.size() + new_count);
  }

 private:
  struct Images {
    Gpus gpus;
    bool are_stubs;
    std::uint32_t count = 0;
  };

  [[nodiscard]] std::size_t serving(std::size_t gpu, bool counts_stubs) const {
    std::size_t count = 0;
    for (const Images& images : images_) {
      count += images.gpus[gpu] && (counts_stubs || !images.are_stubs) ? images.count : 0;
    }
    return count;
  }

  std::vector<std::size_t> modules_;
  std::vector<Images> images_;
};

/// The inputs that a linked file keeps are other code than the result of its link.
struct Place {
  Slot slot;
  bool is_kept_input;

  auto operator<=>(const Place&) const = default;
};

/// Each array has the old build, and then the new one.
struct KernelHistory {
  bool is_kernel = false;
  std::array<std::string, 2> symbols;
  std::map<Place, std::array<Copies, 2>> places;
  std::array<Reach, 2> reach;

  [[nodiscard]] const std::string& symbol() const { return symbols[symbols[1].empty() ? 0 : 1]; }

  /// A new architecture would make every kernel grow, so only those that both builds have for this
  /// kernel count, if it is in both. Line tables and names alone are no growth either.
  [[nodiscard]] std::optional<Change> change_of_size() const {
    const bool is_in_both = !symbols[0].empty() && !symbols[1].empty();
    Change change;
    bool differs = false;
    for (const auto& [place, copies] : places) {
      const auto& [before, after] = copies;
      if (!is_in_both || (before.total.images != 0 && after.total.images != 0)) {
        change.before.add(before.total);
        change.after.add(after.total);
        differs |= before.total.images != after.total.images || before.has_become(after);
      }
    }
    return !is_in_both || (differs && change.before.size != change.after.size)
               ? std::optional(change)
               : std::nullopt;
  }

  void add_changes_of_code(std::vector<CodeChange>& changes) const {
    for (const auto& [old_place, old_copies] : places) {
      const Copies& before = old_copies[0];
      for (const auto& [place, copies] : places) {
        const Copies& after = copies[1];
        const bool takes_over =
            is_kernel && old_copies[1].distinct.empty() && (before.gpus & after.gpus).any();
        if ((place == old_place || takes_over) && before.has_become(after)) {
          changes.push_back({symbol(), is_kernel, old_place.slot, place.slot,
                             before.most_beside(after), after.most_beside(before)});
        }
      }
    }
  }

  [[nodiscard]] std::vector<std::uint32_t> lost_gpus() const {
    std::vector<std::uint32_t> numbers;
    for (std::size_t index = 0; index < real_gpus().size(); ++index) {
      const std::uint32_t sm = real_gpus()[index].sm;
      if ((reach[0].loses(reach[1], index, true) || reach[0].loses(reach[1], index, false)) &&
          current_number(sm) == sm) {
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
      earlier_modules_ += file.containers.size();
    }
  }

  std::unordered_map<std::string, KernelHistory> histories;

 private:
  struct Origin {
    std::size_t side;
    std::size_t module;
    Place place;
    Gpus gpus;
  };

  void add_container(const DeviceCode& code, const Container& container, std::size_t side) {
    std::vector<Gpus> takers(container.entries.size());
    for (std::size_t index = 0; index < real_gpus().size(); ++index) {
      if (const Entry* image = code.image_taken(container, real_gpus()[index].sm)) {
        takers[static_cast<std::size_t>(image - container.entries.data())].set(index);
      }
    }
    const bool is_kept_input = code.role_of(container) == Role::kept_input;
    std::vector<std::uint64_t> sizes;
    std::ranges::transform(container.entries, std::back_inserter(sizes), &Entry::size);
    parallel_for(sizes, [&](std::size_t index) {
      const Entry& entry = container.entries[index];
      const Origin origin{side,
                          earlier_modules_ + container.number,
                          {{entry.arch(), entry.kind()}, is_kept_input},
                          takers[index]};
      about(entry.describe(), [&] { add_image(entry, origin); });
    });
  }

  void add_image(const Entry& entry, const Origin& origin) {
    bool is_read = false;
    read_facts(entry, Depth::instructions, [&](const ImageFacts& facts) {
      is_read = true;
      const double ratio = stored_share_of(entry, facts);
      for (const auto& [symbol, kernel] : facts.kernels) {
        add_copy(symbol, kernel, ratio, origin);
      }
      for (const auto& [symbol, hash] : facts.others) {
        add_copy(symbol, {.code = hash}, std::nullopt, origin);
      }
    });
    if (!is_read && entry.kind() != Kind::note && entry.kind() != Kind::index) {
      const Blob bytes = entry.is_opaque() ? entry.stored_payload() : entry.image();
      add_copy("(the whole image)", {.code = hash_of(bytes.bytes())}, std::nullopt, origin);
    }
  }

  /// Only a kernel has a `stored_share`.
  void add_copy(std::string_view symbol, const KernelFacts& facts,
                std::optional<double> stored_share, const Origin& origin) {
    std::string key = lasting_symbol(symbol) + (stored_share ? "" : " ");
    const std::scoped_lock lock(mutex_);
    KernelHistory& history = histories[std::move(key)];
    if (std::string& first = history.symbols[origin.side]; first.empty() || symbol < first) {
      first = symbol;
    }
    Copies& copies = history.places[origin.place][origin.side];
    const double stored = stored_share.value_or(0) * static_cast<double>(facts.size);
    copies.total.add({1, static_cast<std::uint64_t>(stored), facts.size});
    insert_sorted_once(copies.distinct, {facts.code, facts.resources});
    copies.gpus |= origin.gpus;
    if (stored_share) {
      history.is_kernel = true;
      history.reach[origin.side].add(origin.module, origin.gpus, facts.body == Body::stub);
    }
  }

  std::size_t earlier_modules_ = 0;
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
    if (const auto change = kernel->is_kernel ? kernel->change_of_size() : std::nullopt) {
      history.sizes.emplace_back(kernel->symbol(), *change);
    }
    if (std::vector<std::uint32_t> gpus = kernel->lost_gpus(); !gpus.empty()) {
      history.lost.emplace_back(kernel->symbol(), std::move(gpus));
    }
    kernel->add_changes_of_code(history.code);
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

#include "inspect/diff.hpp"

#include "inspect/amounts.hpp"
#include "inspect/json.hpp"
#include "inspect/kernels.hpp"
#include "inspect/ranking.hpp"
#include "inspect/symbols.hpp"

namespace fatbin {
namespace {

struct Change {
  Total before;
  Total after;

  /// `measure` is the member that decides between growing and shrinking.
  [[nodiscard]] std::string_view word(std::uint64_t Total::* measure) const {
    if (before.images == 0 || after.images == 0) {
      return before.images == 0 ? "came" : "went";
    }
    if (before.*measure == after.*measure) {
      return "same";
    }
    return before.*measure < after.*measure ? "grew" : "shrank";
  }

  [[nodiscard]] Json described(Json row, std::uint64_t Total::* measure) const {
    row["change"] = word(measure);
    row["old"] = as_json(before);
    row["new"] = as_json(after);
    return row;
  }
};

std::uint64_t distance(std::uint64_t one, std::uint64_t other) {
  return std::max(one, other) - std::min(one, other);
}

std::string signed_amount(std::uint64_t before, std::uint64_t after) {
  return before == after ? "0" : (before < after ? "+" : "-") + readable(distance(before, after));
}

struct KernelChange {
  std::string symbol;
  Change change;
};

struct KernelHistory {
  const std::string* symbol = nullptr;
  std::map<Slot, Change> slots;

  /// A new architecture would make every kernel grow, so only those that both builds have for this
  /// kernel count, if it is in both.
  [[nodiscard]] std::optional<Change> change() const {
    Change all;
    Change common;
    for (const auto& [slot, change] : slots) {
      all.before.add(change.before);
      all.after.add(change.after);
      if (change.before.images != 0 && change.after.images != 0) {
        common.before.add(change.before);
        common.after.add(change.after);
      }
    }
    if (all.before.images == 0 || all.after.images == 0) {
      return all;
    }
    return common.before.size != common.after.size ? std::optional(common) : std::nullopt;
  }
};

/// The largest change first.
std::vector<KernelChange> changed_kernels(const KernelCosts& before, const KernelCosts& after) {
  std::map<std::string, KernelHistory> histories;
  const auto record = [&](const KernelCosts& costs, Total Change::* side) {
    std::vector<KernelHistory*> by_number;
    for (const KernelCost& kernel : costs.kernels) {
      by_number.push_back(&histories[lasting_symbol(kernel.symbol)]);
      by_number.back()->symbol = &kernel.symbol;
    }
    for (const DividedImage& image : costs.images) {
      for (const KernelShare& share : image.shares) {
        Change& change = by_number[share.kernel]->slots[{image.entry->arch(), image.entry->kind()}];
        (change.*side).add({1, share.stored_size, share.size});
      }
    }
  };
  record(before, &Change::before);
  record(after, &Change::after);

  std::vector<KernelChange> changes;
  std::vector<std::uint64_t> weights;
  for (const auto& [key, history] : histories) {
    if (const auto change = history.change()) {
      changes.push_back({*history.symbol, *change});
      weights.push_back(distance(change->before.size, change->after.size) + 1);
    }
  }
  std::vector<KernelChange> sorted;
  for (const std::size_t index : ranked(weights)) {
    sorted.push_back(std::move(changes[index]));
  }
  return sorted;
}

std::string slot_changes(const std::map<Slot, Change>& slots, const Change& all) {
  static constexpr std::string_view row = "{:>9} {:>9} {:>10}  {:<9} {:<5} {}";
  const auto line = [](const auto&... cells) {
    const std::string text = formatted(row, cells...);
    return text.substr(0, text.find_last_not_of(' ') + 1) + '\n';
  };
  const auto change_line = [&](const Change& change, const std::string& kind,
                               const std::string& arch) {
    const auto amount = [](const Total& total) {
      return total.images == 0 ? "-" : readable(total.stored_size);
    };
    const std::string_view word = change.word(&Total::stored_size);
    return line(amount(change.before), amount(change.after),
                signed_amount(change.before.stored_size, change.after.stored_size), kind, arch,
                word == "same" || arch.empty() ? "" : word);
  };
  std::string text = line("Old", "New", "Change", "Kind", "Arch", "");
  for (const auto& [slot, change] : slots) {
    text += change_line(change, name_of(slot.second), slot.first.name());
  }
  return text + change_line(all, "total", "");
}

std::string kernel_changes(const std::vector<KernelChange>& kernels, std::size_t top) {
  static constexpr std::string_view row = "{:>9} {:>9} {:>10} {:>10}  {}\n";
  std::string text;
  for (const std::string_view word : {"came", "went", "grew", "shrank"}) {
    std::vector<std::size_t> order;
    for (std::size_t index = 0; index < kernels.size(); ++index) {
      if (kernels[index].change.word(&Total::size) == word) {
        order.push_back(index);
      }
    }
    const std::string title = formatted("{} {}", counted(order.size(), "kernel"), word);
    text += ranking(formatted(row, "Old size", "New size", "Change", "Stored", title), order, top,
                    [&](std::size_t index) {
                      const auto& [before, after] = kernels[index].change;
                      return formatted(row, before.images == 0 ? "-" : readable(before.size),
                                       after.images == 0 ? "-" : readable(after.size),
                                       signed_amount(before.size, after.size),
                                       signed_amount(before.stored_size, after.stored_size),
                                       printable(short_name(kernels[index].symbol, name_width)));
                    });
  }
  return text.empty() ? "\nNo kernel came, went or changed its size.\n" : text;
}

}  // namespace

std::string diff(const std::vector<ListedFile>& old_files, const std::vector<ListedFile>& new_files,
                 BreakdownOptions options) {
  std::map<Slot, Change> slots;
  Change all;
  for (const auto& [slot, total] : totals_by_slot(old_files)) {
    all.before.add(slots[slot].before = total);
  }
  for (const auto& [slot, total] : totals_by_slot(new_files)) {
    all.after.add(slots[slot].after = total);
  }
  const std::vector<KernelChange> kernels =
      changed_kernels(measure_kernels(old_files), measure_kernels(new_files));
  if (!options.json) {
    return formatted("Old: {}New: {}\n", heading_for(old_files), heading_for(new_files)) +
           slot_changes(slots, all) + kernel_changes(kernels, options.top);
  }
  JsonRows slot_rows;
  for (const auto& [slot, change] : slots) {
    slot_rows.add(change.described({{"kind", name_of(slot.second)}, {"arch", slot.first.name()}},
                                   &Total::stored_size));
  }
  JsonRows kernel_rows;
  for (const auto& [symbol, change] : kernels) {
    kernel_rows.add(change.described(
        {{"symbol", symbol}, {"name", demangle(symbol)}, {"family", family_of(symbol)}},
        &Total::size));
  }
  return formatted("{{\"old\":{},\"new\":{},\n\"architectures\":{},\n\"kernels\":{}}}\n",
                   json_text(as_json(all.before)), json_text(as_json(all.after)), slot_rows.text(),
                   kernel_rows.text());
}

}  // namespace fatbin

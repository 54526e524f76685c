#include "inspect/diff.hpp"

#include <set>

#include "image/gpus.hpp"
#include "inspect/amounts.hpp"
#include "inspect/json.hpp"
#include "inspect/kernels.hpp"
#include "inspect/ranking.hpp"
#include "inspect/symbols.hpp"

namespace fatbin {
namespace {

constexpr std::string_view no_change = "No kernel came, went or changed.\n";

Json described(const Change& change, Json row, std::uint64_t Total::* measure) {
  row["change"] = change.word(measure);
  row["old"] = as_json(change.before);
  row["new"] = as_json(change.after);
  return row;
}

Json names_of(const std::string& symbol) {
  return {{"symbol", symbol}, {"name", demangle(symbol)}, {"family", family_of(symbol)}};
}

std::string signed_amount(std::uint64_t before, std::uint64_t after) {
  const std::uint64_t distance = std::max(before, after) - std::min(before, after);
  return before == after ? "0" : (before < after ? "+" : "-") + readable(distance);
}

std::vector<std::size_t> indices(std::size_t count) {
  return ranked(std::vector<std::uint64_t>(count, 1));
}

/// Registers, stack, spills, shared and constant memory, each as `32` or `32 -> 40`.
Strings resource_cells(const CodeChange& change) {
  if (!change.before || !change.after) {
    return Strings(5, "-");
  }
  const auto cells = [](const Resources& used) -> Strings {
    return {std::to_string(used.registers), used.stack ? std::to_string(*used.stack) : "?",
            used.spills ? std::to_string(*used.spills) : "stack", std::to_string(used.shared),
            std::to_string(used.constant)};
  };
  Strings result = cells(*change.before);
  const Strings after = cells(*change.after);
  for (std::size_t index = 0; index < result.size(); ++index) {
    result[index] += result[index] == after[index] ? "" : " -> " + after[index];
  }
  return result;
}

std::string image_name(const CodeChange& change) {
  const auto name = [](const Slot& slot) {
    return formatted("{} {}", name_of(slot.second), slot.first.name());
  };
  return (change.old_slot == change.slot ? "" : name(change.old_slot) + " -> ") + name(change.slot);
}

/// Within backquotes, only those and the bars of a table mean anything.
std::string as_code(const std::string& symbol) {
  const std::string name = printable(short_name(symbol, 80));
  return "`" + replace_all(replace_all(replace_all(name, "`", "'"), "\\", "?"), "|", "\\|") + "`";
}

/// A table of Markdown with the first `top` of `count` rows.
std::string markdown_table(const Strings& head, std::size_t count, std::size_t top,
                           const std::function<Strings(std::size_t)>& cells_of) {
  const auto line = [](const Strings& cells) { return "| " + join(cells, " | ") + " |\n"; };
  std::string text = count == 0 ? "" : "\n" + line(head) + line(Strings(head.size(), "---"));
  for (std::size_t index = 0; index < std::min(count, top); ++index) {
    text += line(cells_of(index));
  }
  return count > top ? text + formatted("\nThere are {} more.\n", count - top) : text;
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

std::string kernel_changes(const std::vector<std::pair<std::string, Change>>& kernels,
                           std::size_t top) {
  static constexpr std::string_view row = "{:>9} {:>9} {:>10} {:>10}  {}\n";
  std::string text;
  for (const std::string_view word : {"came", "went", "grew", "shrank"}) {
    std::vector<std::size_t> order;
    for (std::size_t index = 0; index < kernels.size(); ++index) {
      if (kernels[index].second.word(&Total::size) == word) {
        order.push_back(index);
      }
    }
    const std::string title = formatted("{} {}", counted(order.size(), "kernel"), word);
    text += ranking(formatted(row, "Old size", "New size", "Change", "Stored", title), order, top,
                    [&](std::size_t index) {
                      const auto& [before, after] = kernels[index].second;
                      return formatted(row, before.images == 0 ? "-" : readable(before.size),
                                       after.images == 0 ? "-" : readable(after.size),
                                       signed_amount(before.size, after.size),
                                       signed_amount(before.stored_size, after.stored_size),
                                       printable(short_name(kernels[index].first, name_width)));
                    });
  }
  return text;
}

}  // namespace

Diff::Diff(std::span<const ListedFile> old_files, std::span<const ListedFile> new_files)
    : headings_(formatted("Old: {}New: {}\n", heading_for(old_files), heading_for(new_files))),
      history_(history_of(old_files, new_files)) {
  for (const auto& [slot, total] : totals_by_slot(old_files)) {
    all_.before.add(slots_[slot].before = total);
  }
  for (const auto& [slot, total] : totals_by_slot(new_files)) {
    all_.after.add(slots_[slot].after = total);
  }
}

std::size_t Diff::count_of(std::string_view kind) const {
  std::set<std::string_view> symbols;
  for (const CodeChange& change : history_.code) {
    if (kind == "code" || (kind == "spills" ? change.spills_more() : change.has_more_registers())) {
      symbols.insert(change.symbol);
    }
  }
  return kind == "lost" ? history_.lost.size() : symbols.size();
}

std::string Diff::describe(std::string_view kind) const {
  if (kind == "code" && !std::ranges::all_of(history_.code, &CodeChange::is_kernel)) {
    return counted(count_of(kind), "definition") + " with other instructions or values";
  }
  return formatted("{} {}", counted(count_of(kind), "kernel"),
                   kind == "lost"        ? "lost by a GPU"
                   : kind == "spills"    ? "with more spills"
                   : kind == "registers" ? "with more registers"
                                         : "with other instructions");
}

std::string Diff::as_text(std::size_t top) const {
  static constexpr std::string_view row = "{:>12} {:>14} {:>14} {:>14} {:>12}  {:<11} {}\n";
  const std::string kernels =
      kernel_changes(history_.sizes, top) +
      ranking(formatted(row, "Registers", "Stack", "Spills", "Shared", "Constant", "Image",
                        describe("code")),
              indices(history_.code.size()), top,
              [&](std::size_t index) {
                const CodeChange& change = history_.code[index];
                const Strings cells = resource_cells(change);
                return formatted(row, cells[0], cells[1], cells[2], cells[3], cells[4],
                                 image_name(change),
                                 printable(short_name(change.symbol, name_width)));
              }) +
      ranking(describe("lost") + '\n', indices(history_.lost.size()), top, [&](std::size_t index) {
        const auto& [symbol, gpus] = history_.lost[index];
        return formatted("  {}: {}\n", printable(short_name(symbol, name_width)), list_gpus(gpus));
      });
  return headings_ + slot_changes(slots_, all_) +
         (kernels.empty() ? "\n" + std::string(no_change) : kernels);
}

std::string Diff::as_markdown(std::size_t top) const {
  std::string text = formatted("### Device code: {} ({})\n\n", readable(all_.after.stored_size),
                               signed_amount(all_.before.stored_size, all_.after.stored_size));
  for (const std::string& kind : split(kinds_of_change, " ")) {
    text += count_of(kind) == 0 ? "" : formatted("- {}\n", describe(kind));
  }
  const auto& [sizes, code, lost] = history_;
  if (sizes.empty() && code.empty() && lost.empty()) {
    text += no_change;
  }
  text +=
      markdown_table({"Kernel", "Lost by"}, lost.size(), top, [&](std::size_t index) -> Strings {
        return {as_code(history_.lost[index].first), list_gpus(history_.lost[index].second)};
      });
  text += markdown_table({"Kernel", "Image", "Registers", "Stack", "Spills", "Shared", "Constant"},
                         code.size(), top, [&](std::size_t index) {
                           const CodeChange& change = history_.code[index];
                           Strings cells = {as_code(change.symbol), image_name(change)};
                           extend(cells, resource_cells(change));
                           return cells;
                         });
  return text + markdown_table({"Kernel", "Change", "Size"}, sizes.size(), top,
                               [&](std::size_t index) -> Strings {
                                 const auto& [symbol, change] = history_.sizes[index];
                                 return {as_code(symbol), std::string(change.word(&Total::size)),
                                         signed_amount(change.before.size, change.after.size)};
                               });
}

std::string Diff::as_json() const {
  JsonRows slots;
  for (const auto& [slot, change] : slots_) {
    slots.add(described(change, {{"kind", name_of(slot.second)}, {"arch", slot.first.name()}},
                        &Total::stored_size));
  }
  JsonRows sizes;
  for (const auto& [symbol, change] : history_.sizes) {
    sizes.add(described(change, names_of(symbol), &Total::size));
  }
  JsonRows code;
  for (const auto& [symbol, is_kernel, old_slot, slot, before, after] : history_.code) {
    Json row = names_of(symbol);
    row.update({{"kernel", is_kernel},
                {"kind", name_of(slot.second)},
                {"arch", slot.first.name()},
                {"old_kind", name_of(old_slot.second)},
                {"old_arch", old_slot.first.name()},
                {"old", before ? fatbin::as_json(*before) : Json()},
                {"new", after ? fatbin::as_json(*after) : Json()}});
    code.add(row);
  }
  JsonRows lost;
  for (const auto& [symbol, gpus] : history_.lost) {
    Json row = names_of(symbol);
    for (const std::uint32_t sm : gpus) {
      row["gpus"].push_back(std::to_string(sm));
    }
    lost.add(row);
  }
  return formatted(
      "{{\"old\":{},\"new\":{},\n\"architectures\":{},\n\"kernels\":{},\n\"code\":{},\n\"lost\":{}}"
      "}\n",
      json_text(fatbin::as_json(all_.before)), json_text(fatbin::as_json(all_.after)), slots.text(),
      sizes.text(), code.text(), lost.text());
}

}  // namespace fatbin

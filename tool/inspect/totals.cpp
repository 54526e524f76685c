#include "inspect/totals.hpp"

#include "inspect/amounts.hpp"
#include "support/format.hpp"
#include "support/text.hpp"

namespace fatbin {

std::map<Slot, Total> totals_by_slot(std::span<const ListedFile> files) {
  std::map<Slot, Total> totals;
  for (const ListedFile& file : files) {
    for (const Container& container : file.containers) {
      for (const Entry& entry : container.entries) {
        totals[{entry.arch(), entry.kind()}].add(entry);
      }
    }
  }
  return totals;
}

std::string total_rows(std::span<const ListedFile> files) {
  const std::map<Slot, Total> by_slot = totals_by_slot(files);
  std::map<Kind, Total> by_kind;
  Total all;
  for (const auto& [slot, total] : by_slot) {
    by_kind[slot.second].add(total);
    all.add(total);
  }
  static constexpr std::string_view row = "{:>9}  {:<9} {:<5} {:>5} {:>9} {:>9}\n";
  std::string text = formatted(row, "Images", "Kind", "Arch", "Share", "Stored", "Size");
  const auto add_row = [&](const std::string& kind, const std::string& arch, const Total& total) {
    text += formatted(row, total.images, kind, arch, percentage(total.stored_size, all.stored_size),
                      readable(total.stored_size), readable(total.size));
  };
  for (const auto& [slot, total] : by_slot) {
    add_row(name_of(slot.second), slot.first.name(), total);
  }
  for (const auto& [kind, total] : by_kind) {
    if (by_kind.size() > 1 && by_kind.size() < by_slot.size()) {
      add_row(name_of(kind), "all", total);
    }
  }
  add_row("total", "", all);
  return text;
}

std::string heading_for(std::span<const ListedFile> files) {
  std::size_t count = 0;
  for (const ListedFile& file : files) {
    count += file.containers.size();
  }
  return formatted("{}: {}\n",
                   files.size() == 1 ? printable(files[0].path) : counted(files.size(), "file"),
                   count == 0 ? "no device code" : counted(count, "container"));
}

}  // namespace fatbin

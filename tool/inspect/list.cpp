#include "inspect/list.hpp"

#include <array>
#include <map>
#include <nlohmann/json.hpp>

#include "container/host_file.hpp"
#include "inspect/kernels.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

std::string readable(std::uint64_t bytes) {
  if (bytes < 1000) {
    return formatted("{} B", bytes);
  }
  constexpr std::array units = {"kB", "MB", "GB"};
  auto value = static_cast<double>(bytes) / 1000;
  std::size_t unit = 0;
  for (; value >= 1000 && unit + 1 < units.size(); ++unit) {
    value /= 1000;
  }
  return formatted("{:.1f} {}", value, units[unit]);
}

Codec codec_of(const Entry& entry) {
  const auto& shared = entry.shared();
  return shared ? shared->codec : entry.codec();
}

std::string notes_on(const Entry& entry, const Container& container) {
  Strings notes = {container.archive_member, std::string(entry.identifier())};
  if (container.in_relocatable_section) {
    notes.emplace_back("[relocatable]");
  }
  if (is_private_data(container)) {
    notes.push_back(formatted("[in {}]", container.section));
  }
  if (entry.shared()) {
    notes.emplace_back(container.solid ? "[solid]" : "[concatenated]");
  }
  if (entry.is_scrambled()) {
    notes.emplace_back("[scrambled]");
  }
  std::erase(notes, "");
  return notes.empty() ? "" : "  " + printable(join(notes, " "));
}

Strings kernels_to_show(const Entry& entry) {
  return about(entry.describe(), [&] { return kernels_in(entry).value_or(Strings()); });
}

struct Total {
  std::uint64_t images = 0;
  std::uint64_t stored_size = 0;
  std::uint64_t size = 0;

  void add(const Entry& entry) {
    ++images;
    stored_size += entry.stored_size();
    size += entry.size();
  }
};

std::string image_rows(const std::vector<Container>& containers, bool with_kernels) {
  static constexpr std::string_view row = "{:>9}  {:<9} {:<5} {:<5} {:>9} {:>9}{}\n";
  std::string text =
      formatted(row, "Container", "Kind", "Arch", "Codec", "Stored", "Size", "  Source");
  for (std::size_t index = 0; index < containers.size(); ++index) {
    for (const Entry& entry : containers[index].entries) {
      text += formatted(row, index, name_of(entry.kind()), entry.arch().name(),
                        name_of(codec_of(entry)), readable(entry.stored_size()),
                        readable(entry.size()), notes_on(entry, containers[index]));
      for (const std::string& kernel : with_kernels ? kernels_to_show(entry) : Strings()) {
        text += formatted("{:13}{}\n", "", printable(demangle(kernel)));
      }
    }
  }
  return text + '\n';
}

std::string total_rows(const std::vector<Container>& containers) {
  std::map<std::pair<Arch, Kind>, Total> by_slot;
  std::map<Kind, Total> by_kind;
  Total all;
  for (const Container& container : containers) {
    for (const Entry& entry : container.entries) {
      by_slot[{entry.arch(), entry.kind()}].add(entry);
      by_kind[entry.kind()].add(entry);
      all.add(entry);
    }
  }
  static constexpr std::string_view row = "{:>9}  {:<9} {:<5} {:>5} {:>9} {:>9}\n";
  std::string text = formatted(row, "Images", "Kind", "Arch", "Share", "Stored", "Size");
  const auto add_row = [&](const std::string& kind, const std::string& arch, const Total& total) {
    const double share = 100 * static_cast<double>(total.stored_size) /
                         static_cast<double>(std::max<std::uint64_t>(all.stored_size, 1));
    text += formatted(row, total.images, kind, arch, formatted("{:.0f}%", share),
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

nlohmann::ordered_json describe(const ListedFile& file, std::size_t index, const Entry& entry) {
  const Container& container = file.containers[index];
  return {{"file", file.path},
          {"container", index},
          {"kind", name_of(entry.kind())},
          {"arch", entry.arch().name()},
          {"codec", name_of(codec_of(entry))},
          {"stored_size", entry.stored_size()},
          {"size", entry.size()},
          {"identifier", entry.identifier()},
          {"options", entry.kind() == Kind::cubin ? "" : entry.options().value_or("")},
          {"version", entry.code_version().name()},
          {"member", container.archive_member},
          {"section", container.section},
          {"relocatable", container.in_relocatable_section},
          {"solid", container.solid},
          {"opaque", entry.is_opaque()}};
}

}  // namespace

std::string list_as_table(const ListedFile& file, ListOptions options) {
  const std::size_t count = file.containers.size();
  if (count == 0) {
    return formatted("{}: no device code\n", printable(file.path));
  }
  return formatted("{}: {} container{}\n\n", printable(file.path), count, count == 1 ? "" : "s") +
         (options.totals_only
              ? ""
              : about(file.path, [&] { return image_rows(file.containers, options.kernels); })) +
         total_rows(file.containers);
}

std::string list_as_json(const std::vector<ListedFile>& files, ListOptions options) {
  Strings images;
  for (const ListedFile& file : files) {
    for (std::size_t index = 0; index < file.containers.size(); ++index) {
      for (const Entry& entry : file.containers[index].entries) {
        auto image = describe(file, index, entry);
        if (options.kernels) {
          auto& kernels = image["kernels"] = nlohmann::ordered_json::array();
          for (const std::string& symbol :
               about(file.path, [&] { return kernels_to_show(entry); })) {
            kernels.push_back({{"symbol", symbol}, {"name", demangle(symbol)}});
          }
        }
        // Bytes that are not UTF-8 become U+FFFD.
        images.push_back("\n" +
                         image.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
      }
    }
  }
  return "[" + join(images, ",") + "\n]\n";
}

}  // namespace fatbin

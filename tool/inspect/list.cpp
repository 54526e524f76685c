#include "inspect/list.hpp"

#include "container/host_file.hpp"
#include "inspect/amounts.hpp"
#include "inspect/json.hpp"
#include "inspect/kernels.hpp"
#include "inspect/totals.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

Codec codec_of(const Entry& entry) {
  const auto& shared = entry.shared();
  return shared ? shared->codec : entry.codec();
}

std::string notes_on(const Entry& entry, const Container& container) {
  Strings notes = {container.archive_member, std::string(entry.identifier())};
  if (container.in_relocatable_section) {
    notes.emplace_back("[relocatable]");
  }
  if (is_private_data(container) || container.offloaded) {
    notes.push_back(formatted("[in {}]", container.section));
  }
  if (container.bare && container.host != Container::Host::none) {
    notes.emplace_back("[bare]");
  }
  if (entry.shared()) {
    notes.emplace_back(container.solid ? "[solid]" : "[concatenated]");
  }
  if (entry.is_scrambled() || entry.kind() == Kind::optix_ir) {
    notes.emplace_back("[scrambled]");
  }
  std::erase(notes, "");
  return notes.empty() ? "" : "  " + printable(join(notes, " "));
}

Strings kernels_to_show(const Entry& entry) {
  return about(entry.describe(), [&] { return kernels_in(entry).value_or(Strings()); });
}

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

Json describe(const ListedFile& file, std::size_t index, const Entry& entry) {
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
          {"bare", container.bare},
          {"opaque", entry.is_opaque()}};
}

}  // namespace

std::string list_as_table(const ListedFile& file, ListOptions options) {
  if (file.containers.empty()) {
    return heading_for({&file, 1});
  }
  return heading_for({&file, 1}) + '\n' +
         (options.totals_only
              ? ""
              : about(file.path, [&] { return image_rows(file.containers, options.kernels); })) +
         total_rows({&file, 1});
}

std::string list_as_json(const std::vector<ListedFile>& files, ListOptions options) {
  JsonRows images;
  for (const ListedFile& file : files) {
    for (std::size_t index = 0; index < file.containers.size(); ++index) {
      for (const Entry& entry : file.containers[index].entries) {
        auto image = describe(file, index, entry);
        if (options.kernels) {
          auto& kernels = image["kernels"] = Json::array();
          about(formatted("{}: {}", file.path, entry.describe()), [&] {
            read_facts(entry, Depth::sizes, [&](const ImageFacts& facts) {
              for (const auto& [symbol, kernel] : facts.kernels) {
                const Json row = {{"symbol", symbol}, {"name", demangle(std::string(symbol))}};
                kernels.push_back(kernel.resources ? as_json(*kernel.resources, row) : row);
              }
            });
          });
        }
        images.add(image);
      }
    }
  }
  return images.text() + '\n';
}

}  // namespace fatbin

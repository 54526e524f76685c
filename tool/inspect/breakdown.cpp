#include "inspect/breakdown.hpp"

#include "inspect/amounts.hpp"
#include "inspect/json.hpp"
#include "inspect/kernels.hpp"
#include "inspect/ranking.hpp"
#include "inspect/symbols.hpp"

namespace fatbin {
namespace {

constexpr std::string_view cost_row = "{:>9} {:>5} {:>9} {:>7}  {}\n";

std::string cost_line(const Total& total, std::uint64_t whole, std::uint64_t count,
                      const std::string& name) {
  return formatted(cost_row, readable(total.stored_size), percentage(total.stored_size, whole),
                   readable(total.size), count, printable(name));
}

template <typename Row>
std::vector<std::size_t> most_stored_first(const std::vector<Row>& rows) {
  std::vector<std::uint64_t> weights;
  for (const Row& row : rows) {
    weights.push_back(row.total.stored_size + 1);
  }
  return ranked(weights);
}

struct Member {
  const ListedFile* file;
  /// Its first container.
  std::size_t container;
  Total total = {};

  [[nodiscard]] const std::string& name() const {
    return file->containers[container].archive_member;
  }
};

std::vector<Member> members_of(const std::vector<ListedFile>& files, bool by_container) {
  std::vector<Member> members;
  for (const ListedFile& file : files) {
    for (std::size_t index = 0; index < file.containers.size(); ++index) {
      const Container& container = file.containers[index];
      if (index == 0 || by_container || members.back().name() != container.archive_member) {
        members.push_back({&file, index});
      }
      for (const Entry& entry : container.entries) {
        members.back().total.add(entry);
      }
    }
  }
  std::erase_if(members, [](const Member& member) { return member.total.images == 0; });
  return members;
}

struct Family {
  std::string name;
  std::uint64_t kernels = 0;
  Total total = {};
};

std::vector<Family> families_of(const std::vector<KernelCost>& kernels) {
  std::map<std::string, std::size_t> places;
  std::vector<Family> families;
  for (const KernelCost& kernel : kernels) {
    if (const std::string name = family_of(kernel.symbol); !name.empty()) {
      const auto [place, is_new] = places.try_emplace(name, families.size());
      Family& family = is_new ? families.emplace_back(Family{name}) : families[place->second];
      ++family.kernels;
      family.total.add(kernel.total);
    }
  }
  return families;
}

/// Stored bytes, by what they are spent on.
struct Spending {
  std::uint64_t all = 0;
  std::uint64_t shared = 0;
  std::uint64_t unreadable = 0;
  std::uint64_t repeated = 0;
  std::uint64_t debug = 0;

  explicit Spending(const KernelCosts& costs) {
    for (const DividedImage& image : costs.images) {
      all += image.entry->stored_size();
      debug += image.stored_size_of(Part::debug);
      (image.readable ? shared : unreadable) += image.remainder();
    }
    for (const KernelCost& kernel : costs.kernels) {
      repeated += kernel.repeated_size;
    }
  }

  [[nodiscard]] std::string line(std::uint64_t bytes, std::string_view what) const {
    return bytes == 0
               ? ""
               : formatted("{:>9} {:>5}  {}\n", readable(bytes), percentage(bytes, all), what);
  }
};

/// The kernels that spill most come first, and then those with the most registers.
std::string resource_rows(const std::vector<KernelCost>& kernels, std::size_t top) {
  static constexpr std::string_view row = "{:>9} {:>7} {:>7} {:>7} {:>8}  {:<5} {}\n";
  std::vector<std::pair<const KernelCost*, const std::pair<Arch, Resources>*>> rows;
  std::vector<std::uint64_t> weights;
  for (const KernelCost& kernel : kernels) {
    for (const auto& one : kernel.resources) {
      rows.emplace_back(&kernel, &one);
      const Resources& used = one.second;
      weights.push_back((std::uint64_t{used.spills.value_or(used.stack.value_or(0))} << 16) +
                        used.registers + 1);
    }
  }
  return ranking(
      formatted(row, "Registers", "Stack", "Spills", "Shared", "Constant", "GPU", "Kernel"),
      ranked(weights), top, [&](std::size_t index) {
        const auto& [arch, used] = *rows[index].second;
        return formatted(row, used.registers, used.stack ? std::to_string(*used.stack) : "?",
                         used.spills ? std::to_string(*used.spills) : "stack", used.shared,
                         used.constant, arch.name(),
                         printable(short_name(rows[index].first->symbol, name_width)));
      });
}

std::string kernels_as_json(const Spending& spending, const std::vector<KernelCost>& kernels,
                            const std::vector<Family>& families) {
  JsonRows family_rows;
  for (const std::size_t index : most_stored_first(families)) {
    const Family& family = families[index];
    family_rows.add(as_json(family.total, {{"name", family.name}, {"kernels", family.kernels}}));
  }
  JsonRows kernel_rows;
  for (const std::size_t index : most_stored_first(kernels)) {
    const KernelCost& kernel = kernels[index];
    Json resources = Json::array();
    for (const auto& [arch, used] : kernel.resources) {
      resources.push_back(as_json(used, {{"arch", arch.name()}}));
    }
    kernel_rows.add(as_json(kernel.total, {{"symbol", kernel.symbol},
                                           {"name", demangle(kernel.symbol)},
                                           {"family", family_of(kernel.symbol)},
                                           {"modules", kernel.modules},
                                           {"repeated_size", kernel.repeated_size},
                                           {"resources", std::move(resources)}}));
  }
  return formatted(R"({{"stored_size":{},"shared_size":{},"unreadable_size":{},)"
                   R"("repeated_size":{},"debug_size":{},)"
                   "\n\"families\":{},\n\"kernels\":{}}}\n",
                   spending.all, spending.shared, spending.unreadable, spending.repeated,
                   spending.debug, family_rows.text(), kernel_rows.text());
}

}  // namespace

std::string list_by_arch(const std::vector<ListedFile>& files, const BreakdownOptions& options) {
  const std::map<Slot, Total> totals = totals_by_slot(files);
  if (!options.json) {
    return heading_for(files) + (totals.empty() ? "" : "\n" + total_rows(files));
  }
  JsonRows rows;
  for (const auto& [slot, total] : totals) {
    rows.add(as_json(total, {{"kind", name_of(slot.second)}, {"arch", slot.first.name()}}));
  }
  return rows.text() + '\n';
}

std::string list_by_member(const std::vector<ListedFile>& files, const BreakdownOptions& options) {
  const bool by_container = files.size() == 1 && !files[0].containers.empty() &&
                            files[0].containers[0].archive_member.empty();
  const std::vector<Member> members = members_of(files, by_container);
  const std::vector<std::size_t> order = most_stored_first(members);
  if (options.json) {
    JsonRows rows;
    for (const std::size_t index : order) {
      const Member& member = members[index];
      rows.add(as_json(member.total, {{"file", member.file->path},
                                      {"member", member.name()},
                                      {"container", member.container}}));
    }
    return rows.text() + '\n';
  }
  Total all;
  for (const Member& member : members) {
    all.add(member.total);
  }
  const auto name_for = [&](const Member& member) {
    if (by_container) {
      return describe_container(member.file->containers, member.container);
    }
    if (files.size() == 1 || member.name().empty()) {
      return files.size() == 1 ? member.name() : member.file->path;
    }
    return formatted("{}({})", member.file->path, member.name());
  };
  return heading_for(files) +
         ranking(formatted(cost_row, "Stored", "Share", "Size", "Images", "Member"), order,
                 options.top,
                 [&](std::size_t index) {
                   const Member& member = members[index];
                   return cost_line(member.total, all.stored_size, member.total.images,
                                    name_for(member));
                 }) +
         (members.empty() ? "" : cost_line(all, all.stored_size, all.images, "total"));
}

std::string list_by_kernel(const std::vector<ListedFile>& files, const KernelCosts& costs,
                           const BreakdownOptions& options) {
  std::vector<KernelCost> matching;
  if (!options.match.empty()) {
    std::ranges::copy_if(costs.kernels, std::back_inserter(matching),
                         [&](const KernelCost& kernel) {
                           return contains(kernel.symbol, options.match) ||
                                  contains(demangle(kernel.symbol), options.match);
                         });
  }
  const std::vector<KernelCost>& kernels = options.match.empty() ? costs.kernels : matching;
  const std::vector<Family> families = families_of(kernels);
  const Spending spending(costs);
  if (options.json) {
    return kernels_as_json(spending, kernels, families);
  }
  std::string text = heading_for(files);
  if (costs.images.empty()) {
    return text;
  }
  text += '\n' +
          spending.line(spending.all - spending.shared - spending.unreadable,
                        "in " + counted(costs.kernels.size(), "kernel")) +
          spending.line(
              spending.repeated,
              "  of that, in further copies of a kernel; instantiate each in only one source") +
          spending.line(spending.shared, "in device functions, variables and debug data") +
          spending.line(spending.unreadable, "in images that cannot be looked into") +
          spending.line(
              spending.debug,
              "of all that is line tables and debug data; 'fatbin shrink --strip' removes it");
  text += ranking(formatted(cost_row, "Stored", "Share", "Size", "Kernels", "Template family"),
                  most_stored_first(families), options.top, [&](std::size_t index) {
                    const Family& family = families[index];
                    return cost_line(family.total, spending.all, family.kernels, family.name);
                  });
  text += ranking(formatted(cost_row, "Stored", "Share", "Size", "Images", "Kernel"),
                  most_stored_first(kernels), options.top, [&](std::size_t index) {
                    const KernelCost& kernel = kernels[index];
                    return cost_line(kernel.total, spending.all, kernel.total.images,
                                     short_name(kernel.symbol, name_width));
                  });
  std::vector<std::uint64_t> repeats;
  for (const KernelCost& kernel : kernels) {
    repeats.push_back(kernel.modules > 1 ? kernel.repeated_size + 1 : 0);
  }
  text += ranking(
      formatted(cost_row, "Repeated", "Share", "Stored", "Modules", "Kernel in several modules"),
      ranked(repeats), options.top, [&](std::size_t index) {
        const KernelCost& kernel = kernels[index];
        return formatted(cost_row, readable(kernel.repeated_size),
                         percentage(kernel.repeated_size, spending.all),
                         readable(kernel.total.stored_size), kernel.modules,
                         printable(short_name(kernel.symbol, name_width)));
      });
  return text + resource_rows(kernels, options.top) +
         "\nA kernel's stored bytes are an estimate: its share of each decoded image, times the "
         "image's stored size.\n";
}

std::string list_by_section(const std::vector<ListedFile>& files, const KernelCosts& costs,
                            const BreakdownOptions& options) {
  // Those of Part come first.
  constexpr std::array<std::string_view, part_count + 3> names = {
      "machine code",
      "code for a family of GPUs",
      "PTX",
      "symbols and names",
      "constants",
      "attributes and relocations",
      "line tables and debug data",
      "variables",
      "headers and padding",
      "images that cannot be looked into",
      "host code and data"};
  std::array<Total, names.size()> totals{};
  std::uint64_t all = 0;
  for (const DividedImage& image : costs.images) {
    Total rest{1, image.entry->stored_size(), image.entry->size()};
    all += rest.stored_size;
    for (std::size_t part = 0; part < part_count; ++part) {
      const Total own{image.parts[part] == 0 ? 0U : 1U,
                      std::min(rest.stored_size, image.stored_size_of(static_cast<Part>(part))),
                      std::min(rest.size, image.parts[part])};
      totals[part].add(own);
      rest = {1, rest.stored_size - own.stored_size, rest.size - own.size};
    }
    totals[part_count + (image.readable ? 0 : 1)].add(rest);
  }
  std::uint64_t whole = 0;
  for (const ListedFile& file : files) {
    whole += file.size;
  }
  whole = std::max(whole, all);
  totals.back() = {0, whole - all, whole - all};
  JsonRows rows;
  std::string text = heading_for(files) + '\n' +
                     formatted(cost_row, "Stored", "Share", "Size", "Images", "Section");
  for (std::size_t index = 0; index < names.size(); ++index) {
    if (totals[index].size != 0) {
      rows.add(as_json(totals[index], {{"section", names[index]}}));
      text += cost_line(totals[index], whole, totals[index].images, std::string(names[index]));
    }
  }
  return options.json ? rows.text() + '\n' : text;
}

}  // namespace fatbin

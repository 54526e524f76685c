#include "inspect/picking.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "container/host_file.hpp"
#include "image/compatibility.hpp"
#include "inspect/kernels.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

/// With fewer, what differs is more likely a mistake than a plan.
constexpr std::size_t fewest_containers = 8;
/// Real files name about a dozen. These bounds keep the work linear.
constexpr std::size_t most_gpus = 64;
constexpr std::size_t most_classes = 1000;

/// A bit for each of Picking::gpus, from the oldest.
using GpuSet = std::uint64_t;

/// Has it an image that may be of use to the GPU `sm`, with any driver or after a link?
bool is_made_for(const Container& container, std::uint32_t sm) {
  return std::ranges::any_of(container.entries, [&](const Entry& entry) {
    const Kind kind = as_linked_by_clang(entry.kind());
    const Fit fit = kind == Kind::cubin && !container.in_relocatable_section
                        ? runs_on(kind, entry.arch(), sm)
                        : serves(kind, entry.arch(), sm);
    return is_known(kind) && fit != Fit::no;
  });
}

std::optional<Strings> first_kernels(const Container& container) {
  try {
    return kernels_in(container.entries.front());
  } catch (const Error&) {
    return std::nullopt;
  }
}

bool counts(const Container& container) {
  const bool left_over =
      container.in_relocatable_section && container.host == Container::Host::program_or_library;
  return container.host != Container::Host::none && !container.entries.empty() && !left_over &&
         !is_link_stub(container);
}

bool names_a_gpu(std::string symbol) {
  std::ranges::transform(symbol, symbol.begin(), [](char c) {
    return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  });
  constexpr std::array names = {"volta", "turing", "ampere", "hopper", "blackwell"};
  return std::ranges::any_of(names, [&](const char* name) { return contains(symbol, name); });
}

bool has_only_suffixed_code(const Container& container) {
  return std::ranges::none_of(container.entries, [](const Entry& entry) {
    return entry.arch().suffix == Arch::Suffix::none;
  });
}

/// cuBLAS has one such container, for the newest GPU and those to come.
bool is_for_later_gpus(const Container& container) {
  const Strings kernels = first_kernels(container).value_or(Strings());
  return std::ranges::any_of(
      kernels, [](const std::string& symbol) { return contains(symbol, "_forwardCompat_"); });
}

/// Nobody builds for `90a` alone, or names a kernel after a GPU, by mistake.
bool is_marked(const Container& container) {
  if (has_only_suffixed_code(container) || is_for_later_gpus(container)) {
    return true;
  }
  const Strings kernels = first_kernels(container).value_or(Strings());
  return std::ranges::any_of(kernels, names_a_gpu);
}

/// The containers, by the GPUs that they serve.
using Classes = std::map<GpuSet, std::vector<const Container*>>;

/// One list of architectures gives one oldest GPU, and a library or a mistake gives a second.
bool has_three_oldest_gpus(const Classes& classes) {
  std::set<int> oldest;
  for (const auto& [gpus, members] : classes) {
    oldest.insert(std::countr_zero(gpus));
  }
  return oldest.size() >= 3;
}

/// Several containers for some GPUs and several for others, beside those for both.
bool has_alternatives(const Classes& classes) {
  std::vector<GpuSet> sets;
  for (const auto& [gpus, members] : classes) {
    if (members.size() >= 2 && sets.size() < most_classes) {
      sets.push_back(gpus);
    }
  }
  return classes.size() >= 3 && std::ranges::any_of(sets, [&](GpuSet one) {
           return std::ranges::any_of(sets, [&](GpuSet other) { return (one & other) == 0; });
         });
}

bool has_only_marked_exceptions(const Classes& classes, GpuSet all) {
  const auto general = classes.find(all);
  if (general == classes.end()) {
    return false;
  }
  std::vector<const Container*> exceptions;
  for (const auto& [gpus, members] : classes) {
    if (gpus != all) {
      exceptions.insert(exceptions.end(), members.begin(), members.end());
      if (!std::ranges::all_of(members, [](const Container* one) { return is_marked(*one); })) {
        return false;
      }
    }
  }
  return exceptions.size() >= 2 ||
         (exceptions.size() == 1 && is_for_later_gpus(*exceptions.front()));
}

std::vector<std::uint32_t> named_gpus(const std::vector<const Container*>& containers) {
  std::set<std::uint32_t> gpus;
  for (const Container* container : containers) {
    for (const Entry& entry : container->entries) {
      if (is_known(as_linked_by_clang(entry.kind())) && entry.kind() != Kind::index) {
        gpus.insert(entry.arch().sm);
      }
    }
  }
  return {gpus.begin(), gpus.end()};
}

GpuSet served_by(const Container& container, const std::vector<std::uint32_t>& gpus) {
  GpuSet served = 0;
  for (std::size_t index = 0; index < gpus.size(); ++index) {
    served |= is_made_for(container, gpus[index]) ? GpuSet{1} << index : 0;
  }
  return served;
}

bool differ_on_purpose(const std::vector<const Container*>& containers) {
  const std::vector<std::uint32_t> gpus = named_gpus(containers);
  if (containers.size() < fewest_containers || gpus.empty() || gpus.size() > most_gpus) {
    return false;
  }
  Classes classes;
  for (const Container* container : containers) {
    if (const GpuSet served = served_by(*container, gpus); served != 0) {
      classes[served].push_back(container);
    }
  }
  return has_three_oldest_gpus(classes) || has_alternatives(classes) ||
         has_only_marked_exceptions(classes, ~GpuSet{0} >> (most_gpus - gpus.size()));
}

}  // namespace

bool is_link_stub(const Container& container) {
  return !container.entries.empty() && !container.among_other_data &&
         !container.in_relocatable_section && container.entries.front().size() < 4096 &&
         first_kernels(container) == Strings();
}

bool Picking::spares(const std::vector<Container>& containers, std::size_t index,
                     std::uint32_t sm) const {
  return !general[index] && !is_made_for(containers[index], sm);
}

bool Picking::serves_gpu(const std::vector<Container>& containers, std::uint32_t sm) const {
  const auto needed = static_cast<std::size_t>(std::ranges::count(general, true));
  std::size_t served = 0;
  for (std::size_t index = 0; index < containers.size(); ++index) {
    const Container& container = containers[index];
    if (is_made_for(container, sm) && (needed != 0 ? general[index] : counts(container))) {
      ++served;
    }
  }
  return 2 * served > needed;
}

std::optional<Picking> find_picking(const std::vector<Container>& containers) {
  std::vector<const Container*> code;
  for (const Container& container : containers) {
    if (counts(container)) {
      code.push_back(&container);
    }
  }
  if (!differ_on_purpose(code)) {
    return std::nullopt;
  }
  // The private data of cuSPARSE is also for GPUs that the library has dropped.
  const auto is_private = [](const Container* container) { return is_private_data(*container); };
  if (!std::ranges::all_of(code, is_private)) {
    std::erase_if(code, is_private);
  }
  Picking picking{named_gpus(code), std::vector<bool>(containers.size())};
  // cuRAND picks only among its private data.
  const bool picks_among_these = differ_on_purpose(code);
  // So are two of the 1,500 containers of cuDNN.
  std::erase_if(picking.gpus, [&](std::uint32_t sm) {
    const auto serves_it = [&](const Container* container) { return is_made_for(*container, sm); };
    return 100 * static_cast<std::size_t>(std::ranges::count_if(code, serves_it)) < code.size();
  });
  for (const Container* container : code) {
    picking.general[static_cast<std::size_t>(container - containers.data())] =
        !picks_among_these || std::ranges::all_of(picking.gpus, [&](std::uint32_t sm) {
          return is_made_for(*container, sm);
        });
  }
  return picking;
}

}  // namespace fatbin

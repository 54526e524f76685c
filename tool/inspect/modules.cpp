#include "inspect/modules.hpp"

#include "inspect/amounts.hpp"
#include "inspect/kernels.hpp"
#include "inspect/symbols.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

std::vector<std::uint32_t> numbers_to_judge(const DeviceCode& code, std::span<const Arch> gpus) {
  std::vector<std::uint32_t> numbers;
  std::ranges::transform(gpus, std::back_inserter(numbers), &Arch::sm);
  return gpus.empty() ? code.served_gpus(Fit::yes) : numbers;
}

std::vector<HollowKernel> hollow_kernels_of(const DeviceCode& code, const Container& container,
                                            const std::vector<std::uint32_t>& gpus) {
  std::map<const Entry*, std::map<std::string, std::pair<std::string, Body>>> known;
  const auto bodies_in = [&](const Entry& entry) -> const auto& {
    const auto [place, is_new] = known.try_emplace(&entry);
    if (is_new) {
      read_facts(entry, Depth::instructions, [&, &bodies = place->second](const ImageFacts& facts) {
        for (const auto& [symbol, kernel] : facts.kernels) {
          bodies[lasting_symbol(symbol)] = {std::string(symbol), kernel.body};
        }
      });
    }
    return place->second;
  };
  std::vector<HollowKernel> hollow;
  for (const std::uint32_t sm :
       container.entries.size() > 1 ? gpus : std::vector<std::uint32_t>()) {
    const Entry* image = code.image_taken(container, sm);
    if (image == nullptr) {
      continue;
    }
    for (const auto& [key, kernel] : bodies_in(*image)) {
      const auto has_body = [&, &name = key](const Entry& other) {
        const auto found = bodies_in(other).find(name);
        return other.arch() != image->arch() && found != bodies_in(other).end() &&
               found->second.second == Body::real;
      };
      if (kernel.second == Body::stub && std::ranges::any_of(container.entries, has_body)) {
        hollow.push_back({kernel.first, sm});
      }
    }
  }
  return hollow;
}

}  // namespace

std::vector<Container> with_bare_images_joined(std::vector<Container> containers) {
  std::map<Strings, std::size_t> modules;
  std::vector<Container> result;
  for (Container& container : containers) {
    Strings kernels =
        container.bare ? kernels_in(container.entries.front()).value_or(Strings()) : Strings();
    std::ranges::transform(kernels, kernels.begin(), lasting_symbol);
    std::ranges::sort(kernels);
    const std::size_t place =
        container.bare ? modules.try_emplace(kernels, result.size()).first->second : result.size();
    if (place == result.size()) {
      result.emplace_back(std::move(container)).number = place;
    } else {
      result[place].entries.push_back(container.entries.front());
    }
  }
  return result;
}

void find_hollow_kernels(const DeviceCode& code, std::span<const Arch> gpus, bool fails,
                         Report& report) {
  const std::vector<Container>& containers = code.containers();
  const std::vector<std::uint32_t> numbers = numbers_to_judge(code, gpus);
  std::vector<std::vector<HollowKernel>> found(containers.size());
  parallel_for(sizes_of(containers), [&](std::size_t index) {
    found[index] = hollow_kernels_of(code, containers[index], numbers);
  });
  std::map<std::uint32_t, Strings> by_gpu;
  for (const std::vector<HollowKernel>& kernels : found) {
    for (const HollowKernel& kernel : kernels) {
      by_gpu[kernel.sm].push_back(kernel.symbol);
    }
  }
  for (const auto& [sm, symbols] : by_gpu) {
    const Strings names = distinct(symbols);
    for (const std::string& symbol : names) {
      report.hollow.push_back({symbol, sm});
    }
    (fails ? report.failures : report.lines)
        .push_back(
            formatted("{}sm_{} gets only a trap, a failed assertion or a return for {} with a "
                      "real body elsewhere: {}",
                      fails ? "" : "warning: ", sm, counted(names.size(), "hollow kernel"),
                      name_functions(names)));
  }
}

void warn_of_uneven_templates(const DeviceCode& code, std::span<const Arch> gpus, Report& report) {
  const std::vector<std::uint32_t> numbers = numbers_to_judge(code, gpus);
  std::map<std::vector<std::uint32_t>, std::vector<const Container*>> by_gpus;
  for (const Container& container : code.containers()) {
    // Only the kernels that a program launches through its host code go by the linker's choice.
    if (!code.is_nvidias() && container.host != Container::Host::none &&
        !container.among_other_data && !container.in_relocatable_section &&
        !container.entries.empty()) {
      std::vector<std::uint32_t> served = numbers;
      std::erase_if(served, [&](std::uint32_t sm) { return !code.has_image(container, sm); });
      by_gpus[served].push_back(&container);
    }
  }
  std::map<std::string, std::map<const std::vector<std::uint32_t>*, std::size_t>> homes;
  for (const auto& [served, containers] : by_gpus) {
    for (const Container* container :
         by_gpus.size() > 1 ? containers : std::vector<const Container*>()) {
      for (const std::string& kernel :
           symbols_in(container->entries.front()).value_or(ImageSymbols()).public_kernels) {
        if (!family_of(kernel).empty()) {
          homes[kernel].emplace(&served, container->number);
        }
      }
    }
  }
  std::set<std::size_t> modules;
  for (const auto& [kernel, places] : homes) {
    if (places.size() > 1) {
      report.uneven.push_back(kernel);
      for (const auto& [served, number] : places) {
        modules.insert(number);
      }
    }
  }
  if (!report.uneven.empty()) {
    report.lines.push_back(
        formatted("warning: {} define {} for different sets of GPUs, so the linker's choice "
                  "decides whether it "
                  "runs; instantiate it in one source, or build them for the same GPUs",
                  name_containers(code.containers(), std::vector(modules.begin(), modules.end())),
                  name_functions(report.uneven)));
  }
}

}  // namespace fatbin

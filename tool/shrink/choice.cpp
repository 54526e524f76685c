#include "shrink/choice.hpp"

#include <algorithm>

#include "container/host_file.hpp"
#include "container/note.hpp"
#include "container/selection.hpp"
#include "inspect/amounts.hpp"
#include "inspect/kernels.hpp"
#include "object/object.hpp"
#include "shrink/oldest_driver.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

using Chosen = std::vector<const Entry*>;

/// Each GPU that is newer than a listed one keeps its PTX, unless a cubin that stays serves it.
void add_ptx_for_newer_gpus(const Container& container, std::uint32_t oldest, Chosen& chosen) {
  constexpr std::uint32_t future_gpu = 9999;
  std::vector<std::uint32_t> gpus = gpus_to_consider({&container, 1});
  gpus.push_back(future_gpu);
  for (const std::uint32_t sm : gpus) {
    if (sm <= oldest || std::ranges::any_of(chosen, [&](const Entry* entry) {
          return entry->kind() == Kind::cubin &&
                 runs_on(Kind::cubin, entry->arch(), sm) == Fit::yes;
        })) {
      continue;
    }
    for (const Kind kind : {Kind::ptx, Kind::relocatable_ptx}) {
      const Entry* best = nullptr;
      for (const Entry& entry : container.entries) {
        if (entry.kind() == kind && serves(kind, entry.arch(), sm) == Fit::yes &&
            (best == nullptr || best->arch() < entry.arch())) {
          best = &entry;
        }
      }
      if (best != nullptr) {
        chosen.push_back(best);
      }
    }
  }
}

std::vector<Entry> entries_to_keep(const Container& container, Chosen chosen,
                                   const ShrinkOptions& options) {
  if (options.keep_ptx) {
    add_ptx_for_newer_gpus(container, std::ranges::min(options.gpus), chosen);
  }
  // An image that shares its place with a chosen one stays too, since nothing says which is meant.
  std::set<std::pair<Kind, Arch>> places;
  for (const Entry* entry : chosen) {
    places.emplace(entry->kind(), entry->arch());
  }
  std::vector<Entry> kept;
  for (const Entry& entry : container.entries) {
    // Tile IR is for no one GPU, and may hold other kernels than the images beside it.
    const bool for_any_gpu =
        !is_known(entry.kind()) || entry.kind() == Kind::tileir || entry.kind() == Kind::index;
    if (for_any_gpu || places.contains({entry.kind(), entry.arch()})) {
      kept.push_back(entry);
    }
  }
  return kept;
}

/// However a library uses machine code, it ends at the driver, which refuses it on other GPUs.
bool is_for_others(const Entry& entry, const ShrinkOptions& options) {
  return entry.kind() == Kind::cubin && !entry.shared() &&
         std::ranges::all_of(options.gpus, [&](std::uint32_t gpu) {
           return std::ranges::all_of(numbers_of(gpu), [&](std::uint32_t sm) {
             return serves(Kind::cubin, entry.arch(), sm) == Fit::no;
           });
         });
}

Choice choose(const DeviceCode& code, const Container& container, const ShrinkOptions& options) {
  if (options.gpus.empty() || !can_be_pruned(container)) {
    std::vector<Entry> entries = container.entries;
    if (!options.gpus.empty() && code.is_nvidias() && is_private_data(container) &&
        !container.solid && !container.bare &&
        !container.section.starts_with(large_section_prefix)) {
      std::erase_if(entries, [&](const Entry& entry) { return is_for_others(entry, options); });
    }
    return {entries, entries};
  }
  const bool is_kept_input = code.role_of(container) == Role::kept_input;
  Chosen for_driver;
  Chosen for_program;
  for (const std::uint32_t sm : options.gpus) {
    std::ranges::copy(code.images_in_use(container, sm, options.driver),
                      std::back_inserter(for_driver));
    if (is_kept_input) {
      std::ranges::copy(DeviceCode::images_in_role(container, Role::link_input, sm, options.driver),
                        std::back_inserter(for_program));
    }
  }
  // One image says which kernels the driver's link must find in the inputs.
  if (container.is_link_result && for_driver.empty() && !container.entries.empty() &&
      code.has_content(container)) {
    for_driver.push_back(&*std::ranges::min_element(container.entries, {}, &Entry::size));
  }
  const std::vector<Entry> entries = entries_to_keep(container, for_driver, options);
  return {is_kept_input ? entries_to_keep(container, for_program, options) : entries, entries};
}

bool is_needed(const DeviceCode& code, const Container& container, std::uint32_t sm) {
  if (code.role_of(container) == Role::kept_input ||
      (container.in_relocatable_section && !DeviceCode::has_anything(container))) {
    return false;
  }
  return code.has_image(container, sm) ? code.has_content(container)
                                       : code.excuse_for(container, sm) == Excuse::none;
}

/// The containers for which the verdict of `check` on this GPU would change with pruning.
std::vector<std::size_t> misjudged(const DeviceCode& before, const DeviceCode& after,
                                   std::uint32_t sm) {
  std::vector<std::size_t> wrongly_needed;
  std::vector<std::size_t> wrongly_excused;
  for (const Container& pruned : after.containers()) {
    // NVIDIA's own data is excused either way, and judging it would take decoding it.
    if ((after.is_nvidias() && is_private_data(pruned)) || after.has_image(pruned, sm)) {
      continue;
    }
    const bool is_now = is_needed(after, pruned, sm);
    const bool was = is_needed(before, before.containers()[pruned.number], sm);
    if (was && is_now) {
      return wrongly_needed;
    }
    // One container is enough to fail the file.
    if (is_now || (was && wrongly_excused.empty())) {
      (is_now ? wrongly_needed : wrongly_excused).push_back(pruned.number);
    }
  }
  return wrongly_excused.empty() ? wrongly_needed : wrongly_excused;
}

std::vector<Container> as_pruned(std::vector<Container> containers,
                                 const std::vector<Choice>& choices) {
  for (Container& container : containers) {
    if (can_be_pruned(container)) {
      container.entries = choices[container.number].entries_for_driver;
    }
  }
  return containers;
}

/// Adds a note wherever pruning would remove what `check` goes by.
void keep_evidence(const DeviceCode& before, std::uint32_t label, std::vector<Choice>& choices) {
  const std::vector<Container> pruned = as_pruned(before.containers(), choices);
  const DeviceCode after(pruned, before.vendor_library());
  const std::vector<std::uint32_t> served = after.served_gpus();
  std::set<std::size_t> numbers;
  for (const std::uint32_t sm : served) {
    std::ranges::copy(misjudged(before, after, sm), std::inserter(numbers, numbers.end()));
  }
  // An empty container fails `check` even where no GPU is named.
  for (const Container& container : pruned) {
    if (container.entries.empty() && !container.in_relocatable_section &&
        !container.is_link_result && !before.is_nvidias()) {
      numbers.insert(container.number);
    }
  }
  for (const std::size_t number : numbers) {
    const Container& container = before.containers()[number];
    std::vector<Entry>& entries = choices[number].entries;
    if (entries.size() == container.entries.size()) {
      continue;
    }
    std::vector<std::uint32_t> spared = served;
    std::erase_if(spared, [&](std::uint32_t sm) { return is_needed(before, container, sm); });
    std::erase_if(entries, [](const Entry& entry) { return entry.kind() == Kind::note; });
    entries.push_back(make_note(spared, label));
    // The nvlink of CUDA 12.4 stops at an entry that it does not know.
    entries = container.in_relocatable_section ? container.entries : entries;
    choices[number].entries_for_driver = entries;
  }
}

/// False if the file is plainly for other GPUs, and is to be left alone.
bool require_listed_gpu(const DeviceCode& code, const Subject& subject,
                        const ShrinkOptions& options, Strings& notes) {
  const std::vector<Container>& containers = code.containers();
  std::vector<std::uint32_t> unserved = options.gpus;
  std::erase_if(unserved, [&](std::uint32_t sm) { return code.serves(sm); });
  const auto is_at_stake = [&](const Container& container) {
    return can_be_pruned(container) && code.has_content(container);
  };
  if (unserved.empty()) {
    return true;
  }
  if (std::ranges::none_of(containers, is_at_stake)) {
    return false;
  }
  if (unserved.size() < options.gpus.size()) {
    notes.push_back(formatted("it has no kernel for {}, and had none before", list_gpus(unserved)));
    return true;
  }
  if (!subject.named && std::ranges::all_of(containers, [&](const Container& container) {
        return has_only_special_code(container) || !code.has_content(container);
      })) {
    notes.push_back(formatted("it stays as it is, since it only {}", code.describe_served()));
    return false;
  }
  throw Error("it has no kernel for {}, so pruning would empty it; it {}{}", list_gpus(unserved),
              code.describe_served(),
              subject.named ? "" : ". Add one of those to --gpu, or leave it out with --skip");
}

void note_useless_containers(const DeviceCode& code, const ShrinkOptions& options, Plan& plan) {
  std::vector<std::size_t> useless;
  for (const Container& container : code.containers()) {
    const auto fails_on = [&](std::uint32_t sm) {
      return !code.has_image(container, sm) && (!code.serves(sm) || is_needed(code, container, sm));
    };
    if (can_be_pruned(container) && code.role_of(container) != Role::kept_input &&
        DeviceCode::has_anything(container) && !note_spares(container, 0).has_value() &&
        std::ranges::all_of(options.gpus, fails_on)) {
      useless.push_back(container.number);
    }
  }
  if (!useless.empty()) {
    plan.notes.push_back(formatted("no listed GPU could run {} before, and none can now",
                                   name_containers(code.containers(), useless)));
  }
}

void choose_compression(const DeviceCode& code, const Subject& subject,
                        const ShrinkOptions& options, Plan& plan) {
  plan.mode = options.mode;
  plan.pack_mode = options.mode;
  if (!options.mode && !options.driver) {
    return;
  }
  // A package may hold a library for each CUDA release, so a driver is no limit for newer ones.
  const Version own = oldest_reader_of(as_pruned(code.containers(), plan.choices),
                                       /*counts_codecs=*/!options.driver);
  const Version reader = !options.driver ? own
                         : subject.named ? *options.driver
                                         : std::max(*options.driver, own);
  if (reader >= first_driver_with_zstd) {
    return;
  }
  plan.replaces_zstd = options.driver.has_value();
  if (options.mode && compression_for(*options.mode).codec == Codec::zstd) {
    if (options.driver && subject.named && !options.solid) {
      throw Error(
          "this --compress-mode uses zstd, which a driver for CUDA {} cannot load; use speed",
          options.driver->name());
    }
    plan.mode = CompressMode::speed;
    if (!options.solid && !options.driver) {
      plan.notes.push_back(
          formatted("it gets LZ4, since zstd would need a newer driver or nvlink than it does now; "
                    "--driver {} allows zstd",
                    first_driver_with_zstd.name()));
    }
  }
}

}  // namespace

Plan plan_for(const DeviceCode& code, const Subject& subject, const ShrinkOptions& options) {
  const std::vector<Container>& containers = code.containers();
  Plan plan{.choices = std::vector<Choice>(containers.size())};
  if (!require_listed_gpu(code, subject, options, plan.notes)) {
    plan.leaves_alone = true;
    return plan;
  }
  parallel_for(sizes_of(containers), [&](std::size_t index) {
    plan.choices[index] = choose(code, containers[index], options);
  });
  if (!options.gpus.empty()) {
    keep_evidence(code, std::ranges::min(options.gpus), plan.choices);
    note_useless_containers(code, options, plan);
  }
  choose_compression(code, subject, options, plan);
  return plan;
}

}  // namespace fatbin

#include "shrink/choice.hpp"

#include <algorithm>

#include "container/selection.hpp"
#include "container/solid.hpp"
#include "image/compatibility.hpp"
#include "inspect/coverage.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

/// An image that shares its place with a chosen one stays too, since nothing says which is meant.
using Places = std::set<std::pair<Kind, Arch>>;

void choose(const Entry* entry, Places& places) {
  if (entry != nullptr) {
    places.emplace(entry->kind(), entry->arch());
  }
}

bool has_sure_cubin(const Container& container, std::uint32_t sm) {
  return std::ranges::any_of(container.entries, [&](const Entry& entry) {
    return entry.kind() == Kind::cubin && runs_on(Kind::cubin, entry.arch(), sm) == Fit::yes;
  });
}

void choose_for_driver(const Container& container, std::uint32_t sm, std::optional<Version> driver,
                       Places& places) {
  for (const Entry* image : images_for_gpu(container.entries, sm)) {
    choose(image, places);
    if (runs_on(image->kind(), image->arch(), sm) == Fit::yes) {
      break;
    }
  }
  if (driver) {
    choose(predict(container, sm, driver).image, places);
  }
}

/// LTO IR may be linked at run time, whichever section it is in.
void choose_for_links(const Container& container, std::uint32_t sm, bool is_input, Places& places) {
  for (const Arch::Suffix suffix :
       {Arch::Suffix::none, Arch::Suffix::family, Arch::Suffix::exact}) {
    choose(image_for_link(container.entries, {sm, suffix}, true), places);
    choose(is_input ? image_for_link(container.entries, {sm, suffix}, false) : nullptr, places);
  }
  for (const Entry& entry : container.entries) {
    const Fit fit = links_into(entry.kind(), entry.arch(), {sm, Arch::Suffix::exact});
    if (entry.kind() == Kind::relocatable_ptx ? fit != Fit::no && !has_sure_cubin(container, sm)
                                              : fit == Fit::doubtful && is_input) {
      choose(&entry, places);
    }
  }
}

/// PTX with a suffix is of no use to later families, so the newest plain one is taken.
void choose_newest_ptx(const Container& container, Places& places) {
  for (const Kind kind : {Kind::ptx, Kind::relocatable_ptx}) {
    std::optional<Arch> newest;
    for (const Entry& entry : container.entries) {
      if (entry.kind() == kind && entry.arch().suffix == Arch::Suffix::none) {
        newest = std::max(newest, std::optional(entry.arch()));
      }
    }
    for (const Entry& entry : container.entries) {
      const Arch arch = entry.arch();
      if (entry.kind() == kind &&
          (arch == newest || (arch.suffix == Arch::Suffix::family && arch > newest))) {
        choose(&entry, places);
      }
    }
  }
}

bool is_link_input(const Container& container) {
  return container.in_relocatable_section ||
         (container.host == Container::Host::none && is_relocatable(container));
}

std::vector<const Entry*> entries_in(const Container& container, const Places& places) {
  std::vector<const Entry*> kept;
  for (const Entry& entry : container.entries) {
    // Tile IR is for no one GPU, and may hold other kernels than the images beside it.
    const bool for_any_gpu =
        !is_known(entry.kind()) || entry.kind() == Kind::tileir || entry.kind() == Kind::index;
    if (for_any_gpu || places.contains({entry.kind(), entry.arch()})) {
      kept.push_back(&entry);
    }
  }
  return kept;
}

std::vector<const Entry*> images_for(const ContainerJob& job, const ShrinkOptions& options) {
  if (!job.left_over) {
    return images_to_keep(*job.container, options);
  }
  Places places;
  if (options.keep_ptx) {
    choose_newest_ptx(*job.container, places);
  }
  return entries_in(*job.container, places);
}

/// Nothing where the entry stays as it is stored.
std::optional<CompressMode> mode_for(const Entry& entry, const ShrinkOptions& options) {
  if (entry.is_opaque() || entry.kind() == Kind::index) {
    return std::nullopt;
  }
  if (const auto& group = entry.shared()) {
    return options.mode.value_or(group->codec == Codec::lz4 ? CompressMode::speed
                                                            : CompressMode::balance);
  }
  const bool could_gain = entry.codec() == Codec::none || options.mode == CompressMode::size ||
                          (entry.codec() == Codec::lz4 && options.mode == CompressMode::balance);
  return could_gain ? options.mode : std::nullopt;
}

Entry smaller_of(const Entry& entry, CompressMode mode) {
  Entry packed = entry.recompressed(compression_for(mode));
  return packed.header().payload_size < entry.header().payload_size ? packed : entry;
}

}  // namespace

std::vector<const Entry*> images_to_keep(const Container& container, const ShrinkOptions& options) {
  Places places;
  for (const Entry& entry : container.entries) {
    choose(options.gpus.empty() ? &entry : nullptr, places);
  }
  const bool is_input = !options.gpus.empty() && is_link_input(container);
  for (const std::uint32_t sm : options.gpus) {
    choose_for_driver(container, sm, options.driver, places);
    choose_for_links(container, sm, is_input, places);
  }
  if (options.keep_ptx) {
    choose_newest_ptx(container, places);
  }
  return entries_in(container, places);
}

bool needs_no_second_link(const Container& linked, const ShrinkOptions& options) {
  return !options.gpus.empty() && std::ranges::all_of(options.gpus, [&](std::uint32_t sm) {
    return has_sure_cubin(linked, sm);
  });
}

std::vector<Rope> shrink_containers(const std::vector<ContainerJob>& jobs,
                                    const ShrinkOptions& options) {
  std::vector<std::vector<Entry>> kept(jobs.size());
  std::vector<bool> changes(jobs.size());
  std::vector<std::pair<Entry*, CompressMode>> work;
  std::vector<std::uint64_t> sizes;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    for (const Entry* entry : images_for(jobs[index], options)) {
      kept[index].push_back(*entry);
    }
    changes[index] = options.mode || kept[index].size() != jobs[index].container->entries.size();
    for (Entry& entry : kept[index]) {
      if (const auto mode = mode_for(entry, options); mode && changes[index]) {
        work.emplace_back(&entry, *mode);
        sizes.push_back(entry.size());
      }
    }
  }
  parallel_for(sizes, [&](std::size_t index) {
    Entry& entry = *work[index].first;
    entry = about(entry.describe(), [&] { return smaller_of(entry, work[index].second); });
  });

  std::vector<Rope> results;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const Rope old(jobs[index].container->stored);
    const Rope fresh = changes[index] ? write_container(kept[index]) : old;
    results.push_back(fresh.size() < old.size() ? fresh : old);
  }
  return results;
}

std::span<const Container> modules_of_pack(std::span<const Container> containers) {
  std::size_t count = containers.front().solid ? 1 : 0;
  while (count != 0 && count < containers.size() && containers[count].solid &&
         containers[count].stored.size() == 0) {
    ++count;
  }
  return containers.first(count);
}

bool can_rewrite_pack(const Container& first_module) {
  return load<SolidHeader>(first_module.stored.bytes()).version != 1;
}

Rope make_pack(const std::vector<ContainerJob>& jobs, const ShrinkOptions& options) {
  std::vector<std::vector<Entry>> modules(jobs.size());
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    for (const Entry* entry : images_for(jobs[index], options)) {
      modules[index].push_back(*entry);
    }
  }
  return write_solid(modules,
                     options.pack_mode.value_or(options.mode.value_or(CompressMode::balance)));
}

Rope shrink_pack(const std::vector<ContainerJob>& jobs, const ShrinkOptions& options) {
  const Rope old(jobs.front().container->stored);
  const bool changes = options.mode || std::ranges::any_of(jobs, [&](const ContainerJob& job) {
                         return images_for(job, options).size() != job.container->entries.size();
                       });
  const Rope fresh = changes ? make_pack(jobs, options) : old;
  return fresh.size() < old.size() ? fresh : old;
}

}  // namespace fatbin

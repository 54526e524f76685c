#include "rewrite/storing.hpp"

#include <algorithm>

#include "container/solid.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

const std::vector<Entry>& entries_for(const ContainerJob& job, const Plan& plan) {
  const Choice& choice = plan.choices[job.container->number];
  return job.only_for_driver ? choice.entries_for_driver : choice.entries;
}

bool is_pruned(const ContainerJob& job, const Plan& plan) {
  return !std::ranges::equal(entries_for(job, plan), job.container->entries, {}, &Entry::kind,
                             &Entry::kind);
}

bool has_new_images(const ContainerJob& job, const Plan& plan) {
  return plan.choices[job.container->number].has_new_images;
}

bool must_be_replaced(const Entry& entry, const Plan& plan) {
  return plan.replaces_zstd && (entry.codec() == Codec::zstd || entry.shared());
}

/// Nothing where the entry stays as it is stored.
std::optional<CompressMode> mode_for(const Entry& entry, const Plan& plan) {
  if (entry.is_opaque() || entry.kind() == Kind::index) {
    return std::nullopt;
  }
  if (must_be_replaced(entry, plan)) {
    return CompressMode::speed;
  }
  if (const auto& group = entry.shared()) {
    return plan.mode.value_or(group->codec == Codec::lz4 ? CompressMode::speed
                                                         : CompressMode::balance);
  }
  const bool could_gain = entry.codec() == Codec::none || plan.mode == CompressMode::size ||
                          (entry.codec() == Codec::lz4 && plan.mode == CompressMode::balance);
  return could_gain ? plan.mode : std::nullopt;
}

Entry stored_anew(const Entry& entry, CompressMode mode, const Plan& plan) {
  Entry packed = entry.recompressed(compression_for(mode));
  return must_be_replaced(entry, plan) || packed.header().payload_size < entry.header().payload_size
             ? packed
             : entry;
}

}  // namespace

std::vector<Rope> shrink_containers(const std::vector<ContainerJob>& jobs, const Plan& plan) {
  std::vector<std::vector<Entry>> kept(jobs.size());
  std::vector<bool> must_change(jobs.size());
  std::vector<bool> changes(jobs.size());
  std::vector<std::pair<Entry*, CompressMode>> work;
  std::vector<std::uint64_t> sizes;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    kept[index] = entries_for(jobs[index], plan);
    must_change[index] = std::ranges::any_of(kept[index], [&](const Entry& entry) {
      return !entry.is_opaque() && must_be_replaced(entry, plan);
    });
    changes[index] = plan.mode || must_change[index] || is_pruned(jobs[index], plan) ||
                     has_new_images(jobs[index], plan);
    for (Entry& entry : kept[index]) {
      if (const auto mode = mode_for(entry, plan); mode && changes[index]) {
        work.emplace_back(&entry, *mode);
        sizes.push_back(entry.size());
      }
    }
  }
  parallel_for(sizes, [&](std::size_t index) {
    Entry& entry = *work[index].first;
    entry = about(entry.describe(), [&] { return stored_anew(entry, work[index].second, plan); });
  });

  std::vector<Rope> results;
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const Rope old(jobs[index].container->stored);
    const Rope fresh = changes[index] ? write_container(kept[index]) : old;
    if (must_change[index] && fresh.size() > old.size() && !jobs[index].may_grow) {
      throw Error(
          "it has zstd images, which that --driver cannot load, and LZ4 would not fit in their "
          "place; build it with MIN_DRIVER or with nvcc --compress-mode=speed");
    }
    results.push_back(
        must_change[index] || has_new_images(jobs[index], plan) || fresh.size() < old.size() ? fresh
                                                                                             : old);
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

Rope make_pack(const std::vector<ContainerJob>& jobs, const Plan& plan) {
  std::vector<std::vector<Entry>> modules;
  for (const ContainerJob& job : jobs) {
    modules.push_back(entries_for(job, plan));
  }
  return write_solid(modules, plan.pack_mode.value_or(CompressMode::balance), plan.advance);
}

Rope shrink_pack(const std::vector<ContainerJob>& jobs, const Plan& plan) {
  const Rope old(jobs.front().container->stored);
  if (std::ranges::any_of(jobs,
                          [&](const ContainerJob& job) { return has_new_images(job, plan); })) {
    return make_pack(jobs, plan);
  }
  const bool changes = plan.pack_mode || std::ranges::any_of(jobs, [&](const ContainerJob& job) {
                         return is_pruned(job, plan);
                       });
  const Rope fresh = changes ? make_pack(jobs, plan) : old;
  return fresh.size() < old.size() ? fresh : old;
}

}  // namespace fatbin

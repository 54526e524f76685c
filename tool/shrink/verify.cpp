#include "shrink/verify.hpp"

#include <algorithm>
#include <map>

#include "container/input.hpp"
#include "container/selection.hpp"
#include "inspect/coverage.hpp"
#include "inspect/picking.hpp"
#include "shrink/directory.hpp"
#include "shrink/elf_sections.hpp"
#include "shrink/references.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

void require_same(bool same, std::string_view what) {
  if (!same) {
    throw Error("the result would change {}, so nothing was written", what);
  }
}

/// Recompressing can add or remove the zeros that pad an image.
Bytes without_padding(Bytes image) { return image.substr(0, image.find_last_not_of('\0') + 1); }

bool is_same_image(const Entry* before, const Entry* after) {
  if (before == nullptr || after == nullptr) {
    return before == after;
  }
  if (before->kind() != after->kind() || before->arch() != after->arch() ||
      before->options() != after->options()) {
    return false;
  }
  if ((before->is_opaque() || (!before->shared() && !after->shared())) &&
      before->head() == after->head()) {
    const Blob old_payload = before->stored_payload();
    const Blob new_payload = after->stored_payload();
    map_pages(new_payload.bytes());
    const bool same = old_payload.bytes() == new_payload.bytes();
    done_with(new_payload.bytes());
    return same;
  }
  return without_padding(before->decode().bytes()) == without_padding(after->decode().bytes());
}

/// The answers of `fatbin check`, which do not depend on how the images were chosen.
std::vector<const Entry*> images_in_use(const Container& container, const ShrinkOptions& options) {
  std::vector<const Entry*> images;
  for (const Entry& entry : container.entries) {
    if (options.gpus.empty()) {
      images.push_back(&entry);
    }
  }
  for (const std::uint32_t sm : options.gpus) {
    const Prediction prediction = predict(container, sm, std::nullopt);
    const Arch arch{sm, Arch::Suffix::exact};
    images.insert(
        images.end(),
        {prediction.image, prediction.doubtful, image_for_link(container.entries, arch, true),
         container.in_relocatable_section ? image_for_link(container.entries, arch, false)
                                          : nullptr});
  }
  return images;
}

bool uses_zstd(const Container& container) {
  return !container.solid && std::ranges::any_of(container.entries, [](const Entry& entry) {
    return entry.codec() == Codec::zstd || entry.shared();
  });
}

Changes compare_containers(const Container& before, const Container& after, bool inputs_are_spare,
                           const ShrinkOptions& options) {
  Changes changes{.code_before = before.stored.size(),
                  .code_after = after.stored.size(),
                  .newly_uses_zstd = uses_zstd(after) && !uses_zstd(before)};
  if (inputs_are_spare && before.in_relocatable_section) {
    return changes;
  }
  const std::vector<const Entry*> old_images = images_in_use(before, options);
  const std::vector<const Entry*> new_images = images_in_use(after, options);
  require_same(old_images.size() == new_images.size(), "the number of images");
  std::set<std::pair<const Entry*, const Entry*>> compared;
  for (std::size_t index = 0; index < old_images.size(); ++index) {
    require_same(!compared.emplace(old_images[index], new_images[index]).second ||
                     is_same_image(old_images[index], new_images[index]),
                 "the code that a listed GPU gets");
  }
  const bool serves =
      std::ranges::any_of(old_images, [](const Entry* image) { return image != nullptr; });
  changes.serving = serves ? 1 : 0;
  changes.emptied =
      after.entries.empty() && !before.entries.empty() && !is_link_stub(before) ? 1 : 0;
  return changes;
}

struct WrapperTarget {
  std::uint32_t version;
  std::size_t container;
};

/// Adds the addresses that stand for the modules of packs, as the runtime would read them. A pack
/// that it does not know is of no use to a wrapper.
std::set<std::size_t> add_modules(const Directory& directory,
                                  const std::vector<Container>& containers,
                                  std::map<std::uint64_t, std::size_t>& by_address) {
  std::set<std::size_t> known;
  for (const DirectoryRecord::Pack& pack : directory.record.packs) {
    const auto found = by_address.find(directory.address_of(pack));
    if (found == by_address.end() || containers[found->second].stored.size() != pack.size ||
        modules_of_pack(std::span(containers).subspan(found->second)).size() != pack.module_count) {
      continue;
    }
    const auto [address, first] = *found;
    for (std::size_t number = 0; number < pack.module_count; ++number) {
      by_address[address + number] = first + number;
      known.insert(first + number);
    }
  }
  return known;
}

/// The container that each pointer leads to, as the loader would follow it.
std::vector<WrapperTarget> follow_pointers(const Blob& file,
                                           const std::vector<Container>& containers) {
  if (containers.empty() || containers.front().host != Container::Host::program_or_library ||
      !file.bytes().starts_with(elf::magic) || !is_usual_elf(ElfFile(file.bytes()))) {
    return {};
  }
  const ElfFile elf_file(file.bytes());
  const std::vector<elf::Segment> segments = elf_file.segments();
  std::map<std::uint64_t, std::size_t> by_address;
  for (std::size_t index = 0; index < containers.size(); ++index) {
    const Bytes stored = containers[index].stored.bytes();
    for (const elf::Segment& segment : segments) {
      const std::uint64_t within = offset_in(file.bytes(), stored) - segment.offset;
      if (!stored.empty() && within < segment.file_size &&
          loaded_from(segments, segment.address + within, stored.size()) ==
              segment.offset + within) {
        by_address[segment.address + within] = index;
      }
    }
  }
  const std::optional<Directory> directory = Directory::find(elf_file);
  const std::set<std::size_t> known =
      directory ? add_modules(*directory, containers, by_address) : std::set<std::size_t>();
  std::vector<WrapperTarget> targets;
  const auto is_container = [&](std::uint64_t address) { return by_address.contains(address); };
  for (const Pointer& pointer : find_pointers(file.bytes(), elf_file, is_container)) {
    const std::size_t index = by_address.at(pointer.target);
    if (pointer.wrapper_version == 0 || !containers[index].solid || known.contains(index)) {
      targets.push_back({pointer.wrapper_version, index});
    }
  }
  return targets;
}

/// For each new container, the number that it had. Only those that go into a pack change their
/// order, and a pointer leads to each of these.
std::vector<std::size_t> match_containers(std::size_t count,
                                          const std::vector<WrapperTarget>& before,
                                          const std::vector<WrapperTarget>& after) {
  require_same(before.size() == after.size(), "where a pointer leads");
  std::vector<std::size_t> origins(count, count);
  std::vector<bool> matched(count);
  for (std::size_t index = 0; index < after.size(); ++index) {
    std::size_t& origin = origins[after[index].container];
    const std::size_t old = before[index].container;
    require_same(before[index].version == after[index].version &&
                     (origin == old || (origin == count && !matched[old])),
                 "where a pointer leads");
    origin = old;
    matched[old] = true;
  }
  std::size_t next = 0;
  for (std::size_t& origin : origins) {
    while (origin == count) {
      origin = matched[next] ? count : next;
      ++next;
    }
  }
  return origins;
}

}  // namespace

Changes& Changes::operator+=(const Changes& other) {
  code_before += other.code_before;
  code_after += other.code_after;
  emptied += other.emptied;
  serving += other.serving;
  newly_uses_zstd |= other.newly_uses_zstd;
  return *this;
}

Changes verify_shrunk(const Blob& before, const Blob& after, const ShrinkOptions& options) {
  const std::vector<Container> old_containers = read_any(before);
  const std::vector<Container> new_containers =
      about("the result", [&] { return read_any(after); });
  require_same(old_containers.size() == new_containers.size(), "the number of containers");
  const std::vector<WrapperTarget> targets = follow_pointers(after, new_containers);
  const std::vector<std::size_t> origins =
      match_containers(new_containers.size(), follow_pointers(before, old_containers), targets);
  require_same(options.solid || std::ranges::is_sorted(origins), "where a pointer leads");

  bool any_link = false;
  bool all_links_serve = true;
  for (const WrapperTarget& target : targets) {
    if (target.version == wrapper::linked) {
      any_link = true;
      all_links_serve &= needs_no_second_link(new_containers[target.container], options);
    }
  }
  std::vector<std::uint64_t> sizes;
  for (const Container& container : new_containers) {
    sizes.push_back(container.solid ? 0 : container.stored.size());
    for (const Entry& entry : container.entries) {
      sizes.back() += container.solid ? entry.size() : 0;
    }
  }
  std::vector<Changes> each(sizes.size());
  parallel_for(sizes, [&](std::size_t index) {
    each[index] = compare_containers(old_containers[origins[index]], new_containers[index],
                                     any_link && all_links_serve, options);
  });
  Changes changes;
  for (const Changes& one : each) {
    changes += one;
  }
  return changes;
}

}  // namespace fatbin

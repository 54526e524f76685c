#include "shrink/verify.hpp"

#include <algorithm>
#include <map>

#include "container/directory.hpp"
#include "container/input.hpp"
#include "image/cubin.hpp"
#include "inspect/vendor.hpp"
#include "inspect/verify.hpp"
#include "object/archive.hpp"
#include "rewrite/elf_sections.hpp"
#include "rewrite/references.hpp"
#include "shrink/strip.hpp"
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
  const Blob old_image = before->decode();
  done_with(old_image.bytes());
  return without_padding(old_image.bytes()) == without_padding(after->decode().bytes());
}

std::vector<const Entry*> images_to_compare(const DeviceCode& code, const Container& container,
                                            const ShrinkOptions& options) {
  std::vector<const Entry*> images;
  for (const Entry& entry : container.entries) {
    images.push_back(&entry);
  }
  if (options.gpus.empty() || options.assembly != nullptr) {
    return images;
  }
  images.clear();
  for (const std::uint32_t sm : options.gpus) {
    // What only an old driver takes may be recompressed for it, and then it prefers another.
    std::ranges::copy(code.images_in_use(container, sm, std::nullopt), std::back_inserter(images));
    images.push_back(nullptr);
  }
  return images;
}

bool is_stripped_image(const Entry* before, const Entry* after, std::optional<Strip> what) {
  const auto bare = what && before != nullptr ? stripped(*before, *what) : std::nullopt;
  return bare && is_same_image(&*bare, after);
}

void compare_images(const std::vector<const Entry*>& before, std::vector<const Entry*> after,
                    const ShrinkOptions& options) {
  while (options.assembly != nullptr && after.size() > before.size()) {
    verify_cubin(after.back()->image().bytes());
    after.pop_back();
  }
  require_same(before.size() == after.size(), "the code that a listed GPU gets");
  std::set<std::pair<const Entry*, const Entry*>> compared;
  for (std::size_t index = 0; index < before.size(); ++index) {
    require_same(!compared.emplace(before[index], after[index]).second ||
                     is_same_image(before[index], after[index]) ||
                     is_stripped_image(before[index], after[index], options.strip),
                 "the code that a listed GPU gets");
  }
}

void compare_members(Bytes before, Bytes after) {
  require_same(
      !is_archive(before) || std::ranges::equal(read_archive(before), read_archive(after), {},
                                                &ArchiveMember::name, &ArchiveMember::name),
      "its members");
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
  for (const fatbin_pack_place& pack : directory.record.packs) {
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
  const auto resolved = [&](std::uint64_t address) {
    return directory ? directory->as_module_address(address) : address;
  };
  const auto is_container = [&](std::uint64_t target) {
    return by_address.contains(resolved(target));
  };
  for (const Pointer& pointer : find_pointers(file.bytes(), elf_file, is_container)) {
    const std::size_t index = by_address.at(resolved(pointer.target));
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

/// Gives the bytes that they have freed.
std::uint64_t compare_private_data(const Blob& before, const Blob& after,
                                   const ShrinkOptions& options) {
  if (options.gpus.empty() || options.assembly != nullptr || is_archive(before.bytes()) ||
      nvidia_library("", before.bytes()).empty()) {
    return 0;
  }
  const auto read = [&](const Blob& file, std::vector<Container>& containers) {
    containers = read_any(file, Search::everywhere);
    std::erase_if(containers, std::not_fn(is_private_data));
    std::vector<const Entry*> images;
    for (const Container& container : containers) {
      for (const std::uint32_t sm : options.gpus) {
        std::ranges::copy(DeviceCode::images_in_role(container, Role::link_input, sm, {}),
                          std::back_inserter(images));
      }
    }
    return images;
  };
  std::vector<Container> old_containers;
  std::vector<Container> new_containers;
  compare_images(read(before, old_containers), read(after, new_containers), options);
  return stored_size_of(old_containers) - stored_size_of(new_containers);
}

}  // namespace

std::uint64_t verify_shrunk(const Blob& before, const Blob& after, const ShrinkOptions& options) {
  compare_members(before.bytes(), after.bytes());
  const std::vector<Container> old_containers = read_any(before);
  const std::vector<Container> new_containers =
      about("the result", [&] { return read_any(after); });
  require_same(old_containers.size() == new_containers.size(), "the number of containers");
  const std::vector<std::size_t> origins =
      match_containers(new_containers.size(), follow_pointers(before, old_containers),
                       follow_pointers(after, new_containers));
  require_same(options.solid || options.assembly != nullptr || options.strip ||
                   std::ranges::is_sorted(origins),
               "where a pointer leads");

  const DeviceCode old_code(old_containers, "");
  const DeviceCode new_code(new_containers, "");
  parallel_for(sizes_of(new_containers), [&](std::size_t index) {
    compare_images(images_to_compare(old_code, old_containers[origins[index]], options),
                   images_to_compare(new_code, new_containers[index], options), options);
  });
  const std::uint64_t old_size = stored_size_of(old_containers);
  return old_size - std::min(old_size, stored_size_of(new_containers)) +
         compare_private_data(before, after, options);
}

}  // namespace fatbin

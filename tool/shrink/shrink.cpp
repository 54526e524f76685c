#include "shrink/shrink.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "container/input.hpp"
#include "inspect/picking.hpp"
#include "object/archive.hpp"
#include "object/coff_format.hpp"
#include "object/coff_reader.hpp"
#include "object/elf_reader.hpp"
#include "shrink/directory.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

bool is_signed(Bytes file) {
  if (is_pe(file)) {
    constexpr std::uint64_t certificate_size = 148;
    const std::uint64_t header = pe_optional_header(file);
    return load<std::uint16_t>(file, header) == coff::pe_64_bit &&
           load<std::uint32_t>(file, header + certificate_size) != 0;
  }
  if (!file.starts_with(elf::magic)) {
    return false;
  }
  const ElfFile elf_file(file);
  constexpr std::array<std::string_view, 5> names = {".signature", ".sig", ".note.sig",
                                                     ".note.signature", ".SUNW_signature"};
  return file.ends_with("~Module signature appended~\n") ||
         std::ranges::any_of(elf_file.section_headers(), [&](const elf::SectionHeader& section) {
           return std::ranges::count(names, elf_file.name_of(section)) != 0;
         });
}

Rewritten shrink_fatbin(const Blob& file, const ShrinkOptions& options) {
  const std::vector<Container> containers = read_containers(file);
  std::vector<ContainerJob> jobs;
  for (const Container& container : containers) {
    if (!container.solid) {
      jobs.push_back({&container});
    }
  }
  const std::vector<Rope> contents = shrink_containers(jobs, options);
  auto next = contents.begin();
  Rewritten result;
  for (std::span rest(containers); !rest.empty();) {
    const std::span<const Container> modules = modules_of_pack(rest);
    if (modules.empty()) {
      result.content.append(*next++);
    } else if (can_rewrite_pack(modules.front())) {
      jobs.clear();
      for (const Container& module : modules) {
        jobs.push_back({&module});
      }
      result.content.append(shrink_pack(jobs, options));
    } else {
      result.content.append(modules.front().stored);
      result.untouched += modules.front().stored.size();
    }
    rest = rest.subspan(std::max<std::size_t>(modules.size(), 1));
  }
  return result;
}

Rewritten shrink_object(const Blob& file, const ShrinkOptions& options) {
  std::vector<Container> containers = read_host_file(file, Search::everywhere);
  std::uint64_t elsewhere = 0;
  std::erase_if(containers, [&](const Container& container) {
    const bool stays = container.among_other_data || container.offloaded;
    elsewhere += stays ? container.stored.size() : 0;
    return stays;
  });
  if (containers.empty()) {
    return {Rope(file), elsewhere};
  }
  const bool is_linked = containers.front().host == Container::Host::program_or_library;
  const auto shrink = file.bytes().starts_with(elf::magic)
                          ? (is_linked ? shrink_linked_elf : shrink_elf_object)
                          : (is_linked ? shrink_pe : shrink_coff_object);
  Rewritten result = shrink(file, containers, options);
  result.untouched += elsewhere;
  if (!result.content.equals(file.bytes()) && is_signed(file.bytes())) {
    throw Error("it is signed, and a change would break the signature; shrink it before signing");
  }
  return result;
}

bool is_object_member(const ArchiveMember& member) {
  return is_host_file(member.content) && !is_archive(member.content);
}

void for_each_object(const std::vector<ArchiveMember>& members,
                     const std::function<void(std::size_t)>& work) {
  std::vector<std::uint64_t> sizes;
  for (const ArchiveMember& member : members) {
    sizes.push_back(member.content.size());
  }
  parallel_for(sizes, [&](std::size_t index) {
    if (is_object_member(members[index])) {
      about(printable(members[index].name), [&] { work(index); });
    }
    done_with(members[index].content);
  });
}

Rewritten shrink_archive(const Blob& file, const ShrinkOptions& options) {
  const std::vector<ArchiveMember> members = read_archive(file.bytes());
  std::vector<Rope> contents;
  for (const ArchiveMember& member : members) {
    contents.emplace_back(file.share(member.content));
  }
  std::atomic<std::uint64_t> untouched = 0;
  std::atomic<bool> changed = false;
  for_each_object(members, [&](std::size_t index) {
    Rewritten member = shrink_object(file.share(members[index].content), options);
    untouched += member.untouched;
    if (!member.content.equals(members[index].content)) {
      contents[index] = std::move(member.content);
      changed = true;
    }
  });
  return {changed ? replace_members(file, contents) : Rope(file), untouched};
}

Changes without_expected_gaps(Changes changes, const std::vector<Container>& containers) {
  if (changes.emptied != 0 && picks_per_gpu(containers)) {
    changes.emptied = 0;
  }
  return changes;
}

}  // namespace

Rewritten shrink_file(const Blob& file, const ShrinkOptions& options) {
  require_content(file.bytes());
  if (options.solid && (!file.bytes().starts_with(elf::magic) ||
                        ElfFile::read_header(file.bytes()).type == elf::type_relocatable)) {
    throw_no_runtime();
  }
  if (is_container(file.bytes())) {
    return shrink_fatbin(file, options);
  }
  if (!is_host_file(file.bytes())) {
    if (is_optix_ir(file.bytes())) {
      throw Error("this is OptiX IR, which is one scrambled image, and cannot be shrunk");
    }
    throw Error("not a fatbin, object, archive, library, program or wheel");
  }
  return is_archive(file.bytes()) ? shrink_archive(file, options) : shrink_object(file, options);
}

Changes verify_file(const Blob& before, const Blob& after, const ShrinkOptions& options) {
  if (!is_archive(before.bytes())) {
    return without_expected_gaps(verify_shrunk(before, after, options), read_any(before));
  }
  const std::vector<ArchiveMember> old_members = read_archive(before.bytes());
  const std::vector<ArchiveMember> new_members = read_archive(after.bytes());
  if (!std::ranges::equal(old_members, new_members, {}, &ArchiveMember::name,
                          &ArchiveMember::name)) {
    throw Error("the result would have other members, so nothing was written");
  }
  std::vector<Changes> each(old_members.size());
  std::vector<std::vector<Container>> containers(old_members.size());
  for_each_object(old_members, [&](std::size_t index) {
    each[index] = verify_shrunk(before.share(old_members[index].content),
                                after.share(new_members[index].content), options);
    containers[index] = read_any(before.share(old_members[index].content));
  });
  Changes changes;
  std::vector<Container> all;
  for (std::size_t index = 0; index < each.size(); ++index) {
    changes += each[index];
    std::ranges::move(containers[index], std::back_inserter(all));
  }
  return without_expected_gaps(changes, all);
}

}  // namespace fatbin

#include "shrink/shrink.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "container/input.hpp"
#include "inspect/kernels.hpp"
#include "inspect/vendor.hpp"
#include "object/archive.hpp"
#include "object/coff_format.hpp"
#include "object/coff_reader.hpp"
#include "object/elf_reader.hpp"
#include "rewrite/in_place.hpp"
#include "rewrite/loader_image.hpp"
#include "shrink/assemble.hpp"
#include "shrink/choice.hpp"
#include "shrink/oldest_driver.hpp"
#include "shrink/strip.hpp"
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

Rewritten shrink_fatbin(const std::vector<Container>& containers, const Plan& plan) {
  std::vector<ContainerJob> jobs;
  for (const Container& container : containers) {
    if (!container.solid) {
      jobs.push_back({.container = &container, .may_grow = true});
    }
  }
  const std::vector<Rope> contents = shrink_containers(jobs, plan);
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
      result.content.append(shrink_pack(jobs, plan));
    } else {
      result.content.append(modules.front().stored);
      result.untouched += modules.front().stored.size();
      plan.keep_unchanged(modules.front());
    }
    rest = rest.subspan(std::max<std::size_t>(modules.size(), 1));
  }
  return result;
}

std::uint64_t private_bytes(const std::vector<Container>& containers) {
  std::uint64_t bytes = 0;
  for (const Container& container : containers) {
    bytes += can_be_pruned(container) ? 0 : container.stored.size();
  }
  return bytes;
}

Rewritten shrink_object(const Blob& file, std::vector<Container> containers, const Plan& plan) {
  const bool is_elf = file.bytes().starts_with(elf::magic);
  const bool is_linked =
      !containers.empty() && containers.front().host == Container::Host::program_or_library;
  EditedFile edited(file);
  std::uint64_t elsewhere = private_bytes(containers);
  if (is_linked && is_elf && is_usual_elf(ElfFile(file.bytes()))) {
    elsewhere -= prune_in_place(file, containers, plan, edited);
  }
  for (const Container& container : containers) {
    if (!can_be_pruned(container)) {
      plan.keep_unchanged(container);
    }
  }
  std::erase_if(containers, std::not_fn(can_be_pruned));
  const auto shrink = is_elf ? shrink_elf_object : is_linked ? shrink_pe : shrink_coff_object;
  Rewritten result = containers.empty()    ? Rewritten{edited.finish()}
                     : is_elf && is_linked ? shrink_linked_elf(file, containers, plan, edited)
                                           : shrink(file, containers, plan);
  result.untouched += elsewhere;
  if (!result.content.equals(file.bytes()) && is_signed(file.bytes())) {
    throw Error("it is signed, and a change would break the signature; shrink it before signing");
  }
  return result;
}

Rewritten shrink_archive(const Blob& file, const std::vector<Container>& containers,
                         const Plan& plan) {
  const std::vector<ArchiveMember> members = read_archive(file.bytes());
  std::vector<Rope> contents;
  std::vector<std::uint64_t> sizes;
  std::vector<std::vector<Container>> shares;
  auto next = containers.begin();
  for (const ArchiveMember& member : members) {
    contents.emplace_back(file.share(member.content));
    sizes.push_back(member.content.size());
    const auto end = std::find_if(next, containers.end(), [&](const Container& container) {
      return offset_in(member.content, container.stored.bytes()) >= member.content.size();
    });
    shares.emplace_back(std::exchange(next, end), end);
  }
  std::atomic<std::uint64_t> untouched = 0;
  std::atomic<bool> changed = false;
  parallel_for(sizes, [&](std::size_t index) {
    const ArchiveMember& member = members[index];
    Rewritten result = about(printable(member.name), [&] {
      return shrink_object(file.share(member.content), std::move(shares[index]), plan);
    });
    untouched += result.untouched;
    if (!result.content.equals(member.content)) {
      contents[index] = std::move(result.content);
      changed = true;
    }
    done_with(member.content);
  });
  return {changed ? replace_members(file, contents) : Rope(file), untouched};
}

void plan_solid(Bytes file, const Subject& subject, const ShrinkOptions& options, Plan& plan) {
  if (is_coff(file)) {
    throw Error(
        "--solid works only for Linux, since its loader goes into ELF files; on Windows, use "
        "--compress-mode or --gpu");
  }
  if (!file.starts_with(elf::magic) || ElfFile::read_header(file).type == elf::type_relocatable) {
    constexpr std::string_view reason = "only a linked library or program can hold the loader";
    if (subject.named) {
      throw Error(
          "--solid does not work here, since {}; shrink what it is linked into, or use "
          "--compress-mode",
          reason);
    }
    plan.notes.push_back(formatted("its fatbins stay out of a pack, since {}", reason));
    return;
  }
  plan.solid = true;
  if (options.loader.size() != 0) {
    plan.loader = options.loader;
  } else {
    plan.decoder_path = subject.decoder_path;
    plan.loader = {plan.decoder_path.empty() ? own_loader::whole() : own_loader::without_decoder(),
                   nullptr};
  }
}

}  // namespace

Rewritten shrink_file(const Blob& file, const Subject& subject, const ShrinkOptions& options) {
  require_content(file.bytes());
  if (!is_container(file.bytes()) && !is_host_file(file.bytes())) {
    if (is_optix_ir(file.bytes())) {
      throw Error("this is OptiX IR, which is one scrambled image, and cannot be shrunk");
    }
    throw Error("not a fatbin, object, archive, library, program or wheel");
  }
  const std::vector<Container> containers = read_any(file, Search::everywhere);
  if (containers.empty()) {
    return {Rope(file)};
  }
  const DeviceCode code(containers, nvidia_library(subject.path, file.bytes()));
  Plan plan = (options.assembly != nullptr ? plan_assembling : plan_for)(code, subject, options);
  if (options.strip && !plan.leaves_alone) {
    plan_stripping(containers, *options.strip, plan);
  }
  std::mutex mutex;
  std::set<std::size_t> stuck;
  plan.is_stuck = [&](const Container& container) {
    const std::scoped_lock lock(mutex);
    stuck.insert(container.number);
  };
  if (options.solid) {
    plan_solid(file.bytes(), subject, options, plan);
  }
  std::uint64_t decoded = 1;
  for (const Choice& choice : plan.choices) {
    for (const Entry& entry : choice.entries_for_driver) {
      decoded += entry.size();
    }
  }
  plan.advance = [&](std::uint64_t bytes) {
    subject.advance(static_cast<double>(bytes) / static_cast<double>(decoded));
  };
  Rewritten result = plan.leaves_alone            ? Rewritten{Rope(file), private_bytes(containers)}
                     : is_container(file.bytes()) ? shrink_fatbin(containers, plan)
                     : is_archive(file.bytes())   ? shrink_archive(file, containers, plan)
                                                  : shrink_object(file, containers, plan);
  extend(result.notes, plan.notes);
  if (options.driver && options.assembly == nullptr && !plan.leaves_alone) {
    if (const Version oldest = oldest_reader_of(containers, false); *options.driver < oldest) {
      result.notes.push_back(
          formatted("it was built for drivers from CUDA {} on, so it still does not load under {}",
                    oldest.name(), options.driver->name()));
    }
  }
  if (options.assembly != nullptr) {
    result.untouched = 0;
  }
  if (!stuck.empty()) {
    result.notes.push_back(formatted(
        "{} cannot be {}, since the file may have recorded its place or size, or cannot grow",
        name_containers(containers, std::vector(stuck.begin(), stuck.end())),
        options.strip ? "stripped" : "given machine code"));
    if (subject.named && result.content.equals(file.bytes()) && !code.is_nvidias()) {
      throw Error("{}", result.notes.back());
    }
  }
  return result;
}

}  // namespace fatbin

#include "rewrite/packable.hpp"

#include <algorithm>
#include <set>

#include "container/host_file.hpp"
#include "image/compatibility.hpp"
#include "image/cubin.hpp"
#include "inspect/kernels.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

enum class Obstacle : std::uint8_t { none, other_use, not_registered, other_release, other_link };

std::string_view explain(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::other_use:
      return "the program may read them by itself";
    case Obstacle::not_registered:
      return "they are not seen to be registered with the CUDA runtime";
    case Obstacle::other_release:
      return "the loader serves only the runtimes of CUDA 12 and 13";
    default:
      return "they belong to a device link that cannot be packed as a whole";
  }
}

struct Candidate {
  Slot* slot;
  std::vector<std::uint64_t> wrappers = {};
  Obstacle obstacle = Obstacle::none;
  std::uint64_t runtime = 0;

  [[nodiscard]] bool is_input() const { return slot->container->in_relocatable_section; }
  [[nodiscard]] bool is_result() const { return slot->wrapper_version == wrapper::linked; }
};

std::vector<Candidate> find_candidates(const ElfFile& elf_file,
                                       const std::vector<Pointer>& pointers,
                                       SlotSections& sections) {
  const auto is_among_wrappers = [&](std::uint64_t address) {
    return std::ranges::any_of(elf_file.section_headers(), [&](const elf::SectionHeader& header) {
      return address - header.address < header.size &&
             elf_file.name_of(header) == section::wrappers;
    });
  };
  std::vector<Candidate> candidates;
  std::set<std::string_view> seen;
  for (auto& [index, section] : sections) {
    const elf::SectionHeader& header = elf_file.section_headers()[index];
    const std::string_view name = elf_file.name_of(header);
    const bool has_place = (name == section::fatbins || name == section::relocatable_fatbins) &&
                           seen.insert(name).second;
    section.pin_unexplained();
    for (Slot& slot : section.slots()) {
      if (!slot.modules.empty()) {
        continue;
      }
      Candidate& candidate = candidates.emplace_back(Candidate{&slot});
      const std::uint64_t address = header.address + slot.offset;
      for (auto pointer = std::ranges::lower_bound(pointers, address, {}, &Pointer::target);
           pointer != pointers.end() && pointer->target == address; ++pointer) {
        candidate.wrappers.push_back(pointer->place - wrapper::pointer_offset);
      }
      if (!has_place || slot.keeps_room() || candidate.wrappers.size() != 1 ||
          !is_among_wrappers(candidate.wrappers.front())) {
        candidate.obstacle = Obstacle::other_use;
      }
    }
  }
  return candidates;
}

/// A place where the code computes the address of a wrapper, and what it calls next.
struct Use {
  Mention mention;
  std::vector<std::uint64_t> calls;
};

std::vector<Use> uses_of(const ElfFile& elf_file, const LoaderSite& site,
                         const std::map<std::uint64_t, Candidate*>& wrappers) {
  const auto is_wrapper = [&](std::uint64_t address) { return wrappers.contains(address); };
  std::vector<Mention> mentions =
      find_mentions(elf_file, wrappers.empty() ? 0 : wrappers.rbegin()->first, is_wrapper);
  std::ranges::sort(mentions, {}, &Mention::place);
  std::vector<Use> uses;
  for (const Mention& mention : mentions) {
    // A call after the mention of another wrapper is about that one.
    std::uint64_t reach = 160;
    for (const Mention& later : std::span(&mention, mentions.data() + mentions.size())) {
      if (later.target != mention.target || later.place - mention.place >= reach) {
        reach = std::min(reach, later.place - mention.place);
        break;
      }
    }
    uses.push_back({mention, calls_after(elf_file, site.imports, mention.place, reach)});
  }
  return uses;
}

/// The functions that register a module, with their kind of runtime. That of a static runtime has
/// no name in a stripped file, but it is the first thing that a module's constructor calls.
std::map<std::uint64_t, std::uint64_t> find_register_functions(
    const LoaderSite& site, const std::vector<Use>& uses,
    const std::map<std::uint64_t, Candidate*>& wrappers) {
  std::map<std::uint64_t, std::uint64_t> functions;
  for (const auto& [slot, import] : site.imports) {
    if (import.name == "__cudaRegisterFatBinary") {
      functions[slot] = FATBIN_SHARED_RUNTIME;
    }
  }
  std::set<std::uint64_t, std::greater<>> constructors;
  for (const Pointer& constructor : site.constructors) {
    constructors.insert(constructor.target);
  }
  constexpr std::uint64_t longest_prologue = 96;
  for (const auto& [mention, calls] : functions.empty() ? uses : std::vector<Use>()) {
    const auto start = constructors.lower_bound(mention.place);
    const bool starts_constructor =
        start != constructors.end() && mention.place - *start < longest_prologue;
    if (!calls.empty() && !site.imports.contains(calls.front()) &&
        (starts_constructor || wrappers.at(mention.target)->is_result())) {
      functions[calls.front()] = FATBIN_STATIC_RUNTIME;
    }
  }
  return functions;
}

/// A module counts if the code passes its wrapper to a runtime, and uses it for nothing else.
void find_runtimes(const ElfFile& elf_file, const LoaderSite& site,
                   std::vector<Candidate>& candidates) {
  std::map<std::uint64_t, Candidate*> wrappers;
  for (Candidate& candidate : candidates) {
    for (const std::uint64_t wrapper : candidate.wrappers) {
      wrappers[wrapper] = &candidate;
    }
  }
  std::vector<Use> uses = uses_of(elf_file, site, wrappers);
  std::erase_if(uses, [&](const Use& use) { return wrappers.at(use.mention.target)->is_input(); });
  const auto functions = find_register_functions(site, uses, wrappers);
  for (const auto& [mention, calls] : uses) {
    Candidate& candidate = *wrappers.at(mention.target);
    const auto call = std::ranges::find_if(
        calls, [&](std::uint64_t target) { return functions.contains(target); });
    // The address of the first also ends the data before it, which the C library's code mentions.
    const bool starts_section = std::ranges::count(elf_file.section_headers(), mention.target,
                                                   &elf::SectionHeader::address) != 0;
    if (call != calls.end()) {
      candidate.runtime |= functions.at(*call);
    } else if (mention.form == Mention::Form::relative && !starts_section) {
      candidate.obstacle = Obstacle::other_use;
    }
  }
}

/// A static runtime shows by the names that it asks the driver for.
bool has_static_runtime_with_door(const ElfFile& elf_file, const LoaderSite& site) {
  const Bytes constants = elf_file.section(".rodata");
  return contains(constants, "cuGetProcAddress_v2") && contains(constants, "cuLibraryLoadData") &&
         std::ranges::any_of(site.imports,
                             [](const auto& import) { return import.second.name == "dlsym"; });
}

/// Tells by the version of its PTX, or by what a cubin records.
bool is_from_later_release(const Container& container) {
  constexpr std::uint32_t first_unknown = 14;
  return std::ranges::any_of(container.entries, [&](const Entry& entry) {
    return entry.kind() == Kind::cubin && !entry.is_opaque() && &entry == container.entries.data()
               ? cubin_release(entry.decode().bytes()).value_or(Version()).major >= first_unknown
               : oldest_driver_for(entry.kind(), entry.code_version(), 0).major >= first_unknown;
  });
}

std::uint64_t served_runtimes(const ElfFile& elf_file, const LoaderSite& site,
                              const std::vector<Candidate>& candidates) {
  if (!candidates.empty() && is_from_later_release(*candidates.front().slot->container)) {
    return 0;
  }
  const bool is_old = std::ranges::any_of(elf_file.needed_libraries(), [](std::string_view name) {
    const std::size_t version = name.find(".so.");
    return name.starts_with("libcudart") && version != Bytes::npos &&
           !name.substr(version).starts_with(".so.12") &&
           !name.substr(version).starts_with(".so.13");
  });
  const bool has_static = std::ranges::any_of(candidates, [](const Candidate& candidate) {
    return candidate.runtime == FATBIN_STATIC_RUNTIME;
  });
  return (is_old ? 0 : FATBIN_SHARED_RUNTIME) |
         (has_static && has_static_runtime_with_door(elf_file, site) ? FATBIN_STATIC_RUNTIME : 0);
}

/// Nothing tells which inputs went into which device link. So the inputs can be packed only if all
/// results are.
void keep_links_whole(const LoaderSite& site, std::vector<Candidate>& candidates) {
  const bool inputs_stay =
      std::ranges::none_of(candidates, &Candidate::is_result) ||
      std::ranges::any_of(candidates,
                          [](const Candidate& candidate) {
                            return candidate.is_result() && candidate.obstacle != Obstacle::none;
                          }) ||
      std::ranges::any_of(site.imports, [](const auto& import) {
        return import.second.name.starts_with("__cudaRegisterLinkedBinary");
      });
  for (Candidate& candidate : candidates) {
    if (candidate.obstacle == Obstacle::none && candidate.is_input() && inputs_stay) {
      candidate.obstacle = Obstacle::other_link;
    }
  }
}

}  // namespace

Packable choose_packable(const ElfFile& elf_file, const LoaderSite& site,
                         const std::vector<Pointer>& pointers,
                         const std::vector<Container>& containers, SlotSections& sections) {
  std::vector<Candidate> candidates = find_candidates(elf_file, pointers, sections);
  find_runtimes(elf_file, site, candidates);
  const std::uint64_t served = served_runtimes(elf_file, site, candidates);
  for (Candidate& candidate : candidates) {
    if (candidate.obstacle == Obstacle::none && !candidate.is_input()) {
      candidate.obstacle = candidate.runtime == 0               ? Obstacle::not_registered
                           : (candidate.runtime & ~served) != 0 ? Obstacle::other_release
                                                                : Obstacle::none;
    }
  }
  keep_links_whole(site, candidates);

  Packable packable;
  std::map<Obstacle, std::vector<std::size_t>> groups;
  for (const Candidate& candidate : candidates) {
    candidate.slot->may_be_packed = candidate.obstacle == Obstacle::none;
    packable.runtimes |= candidate.slot->may_be_packed ? candidate.runtime : 0;
    groups[candidate.obstacle].push_back(
        static_cast<std::size_t>(candidate.slot->container - containers.data()));
  }
  groups.erase(Obstacle::none);
  for (const auto& [obstacle, indices] : groups) {
    packable.notes.push_back(formatted("{} of {} fatbins stay out of the pack, since {}: {}",
                                       indices.size(), candidates.size(), explain(obstacle),
                                       name_containers(containers, indices)));
  }
  return packable;
}

}  // namespace fatbin

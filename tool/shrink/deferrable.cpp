#include "shrink/deferrable.hpp"

#include <algorithm>
#include <set>

#include "container/host_file.hpp"
#include "image/cubin.hpp"
#include "inspect/kernels.hpp"
#include "shrink/elf_sections.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"

namespace fatbin {
namespace {

enum class Obstacle : std::uint8_t { none, other_use, other_runtime, exported, other_link };

std::string_view explain(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::other_use:
      return "the program may read them by itself";
    case Obstacle::other_runtime:
      return "they are not seen to be registered through Fatbin's runtime";
    case Obstacle::exported:
      return "they export kernels or variables, which another library could name to the shared "
             "CUDA runtime (CUDA_VISIBILITY_PRESET hidden avoids that)";
    default:
      return "they belong to a device link that cannot be packed as a whole";
  }
}

using Names = std::set<std::string, std::less<>>;

struct DynamicSymbols {
  Names exported;
  /// Then other libraries know the same registrations.
  bool shares_runtime = false;
  bool is_linked_elsewhere = false;
};

/// Clang gives the host's symbol of a kernel a prefix, which also changes the mangled length.
void add_clang_kernel(std::string_view symbol, Names& names) {
  constexpr std::string_view prefix = "__device_stub__";
  const std::size_t at = symbol.find(prefix);
  if (at == std::string_view::npos) {
    return;
  }
  const std::string_view rest = symbol.substr(at + prefix.size());
  names.emplace(at == 0 ? rest : "");
  std::uint64_t length = 0;
  std::uint64_t unit = 1;
  for (std::size_t start = at; start != 0 && unit <= 10000; unit *= 10) {
    const char digit = symbol[--start];
    if (digit < '0' || digit > '9') {
      break;
    }
    length += unit * static_cast<std::uint64_t>(digit - '0');
    names.insert(formatted("{}{}{}", symbol.substr(0, start), length - prefix.size(), rest));
  }
}

DynamicSymbols read_dynamic_symbols(const ElfFile& elf_file) {
  DynamicSymbols found;
  std::uint64_t name_bytes = 0;
  for (const std::uint64_t index : sections_of_type(elf_file, elf::section_dynsym)) {
    const SymbolTable table(elf_file, index);
    const Bytes names = elf_file.content(elf_file.section_headers()[index].link);
    for (std::uint64_t number = 0; number < table.size(); ++number) {
      const auto [record, section] = table.at(number);
      const std::string_view name = c_string(names, record.name);
      name_bytes += name.size();
      if (name_bytes > 16 * elf_file.size()) {
        throw Error("damaged: its symbol names overlap");
      }
      found.shares_runtime |= name == "__cudaRegisterFatBinary";
      found.is_linked_elsewhere |= section == 0 && name.starts_with("__cudaRegisterLinkedBinary");
      if (section != 0) {
        found.exported.emplace(name);
        add_clang_kernel(name, found.exported);
      }
    }
  }
  found.exported.erase("");
  return found;
}

/// From lines such as `.visible .const .align 4 .b8 table[64] = {1};`.
Strings visible_variables(std::string_view ptx) {
  Strings names;
  for (const std::string_view start : {".visible .global ", ".visible .const "}) {
    for (std::size_t at = ptx.find(start); at != Bytes::npos; at = ptx.find(start, at)) {
      const std::string_view declaration = ptx.substr(at, ptx.find_first_of("[=;", at) - at);
      const std::string_view words = declaration.substr(0, declaration.find_last_not_of(' ') + 1);
      names.emplace_back(words.substr(words.rfind(' ') + 1));
      at += declaration.size();
    }
  }
  return names;
}

Strings kernels_and_variables(const Entry& entry) {
  Strings names = kernels_in(entry).value_or(Strings());
  if (entry.kind() == Kind::cubin && !entry.is_opaque()) {
    constexpr int object = 1;
    constexpr int cuda_object = 13;
    const Blob cubin = entry.decode();
    for (const auto& [name, record] : ElfFile(cubin.bytes()).symbols()) {
      if (const int type = record.info & 15; type == object || type == cuda_object) {
        names.emplace_back(name);
      }
    }
  } else if ((entry.kind() == Kind::ptx || entry.kind() == Kind::relocatable_ptx) &&
             !entry.is_opaque()) {
    extend(names, visible_variables(entry.decode().bytes()));
  }
  return names;
}

bool exports_something(const Container& container, const Names& exported) {
  return std::ranges::any_of(container.entries, [&](const Entry& entry) {
    return std::ranges::any_of(kernels_and_variables(entry),
                               [&](const std::string& name) { return exported.contains(name); });
  });
}

/// Do the instructions within `reach` bytes of `place` call that function?
bool call_follows(const ElfFile& elf_file, std::uint64_t place, std::uint64_t reach,
                  std::uint64_t function) {
  const auto& headers = elf_file.section_headers();
  const auto header = std::ranges::find_if(headers, [&](const elf::SectionHeader& section) {
    return (section.flags & elf::flag_executable) != 0 && section.type == elf::section_progbits &&
           place - section.address < section.size;
  });
  if (header == headers.end()) {
    return false;
  }
  const Bytes code = elf_file.content(static_cast<std::uint64_t>(header - headers.begin()))
                         .substr(place - header->address, reach);
  const bool is_x86 = elf_file.header().machine == elf::machine_x86_64;
  for (std::uint64_t at = 0; at + 5 <= code.size(); at += is_x86 ? 1 : 4) {
    const auto distance = static_cast<std::int64_t>(function - (place + at));
    if (is_x86 ? code[at] == '\xe8' && load<std::int32_t>(code, at + 1) == distance - 5
               : load<std::uint32_t>(code, at) == (0x94000000 | ((distance >> 2) & 0x3ffffff))) {
      return true;
    }
  }
  return false;
}

/// The addresses of those wrappers that the code passes to the runtime, and uses for nothing else.
/// A static library may have a CUDA runtime of its own, or give a wrapper straight to the driver.
std::set<std::uint64_t> registered_wrappers(const ElfFile& elf_file, const Directory& directory,
                                            const std::set<std::uint64_t>& wrappers) {
  std::set<std::uint64_t> registered;
  std::set<std::uint64_t> used_otherwise;
  const auto is_wrapper = [&](std::uint64_t address) { return wrappers.contains(address); };
  std::vector<Mention> mentions =
      find_mentions(elf_file, wrappers.empty() ? 0 : *wrappers.rbegin(), is_wrapper);
  std::ranges::sort(mentions, {}, &Mention::place);
  for (const Mention& mention : mentions) {
    // A call after the mention of another wrapper is about that one.
    std::uint64_t reach = 160;
    for (const Mention& later : std::span(&mention, mentions.data() + mentions.size())) {
      if (later.target != mention.target || later.place - mention.place >= reach) {
        reach = std::min(reach, later.place - mention.place);
        break;
      }
    }
    // The address of the first also ends the data before it, which the C library's code mentions.
    const bool starts_section = std::ranges::count(elf_file.section_headers(), mention.target,
                                                   &elf::SectionHeader::address) != 0;
    if (call_follows(elf_file, mention.place, reach, directory.register_function())) {
      registered.insert(mention.target);
    } else if (mention.form == Mention::Form::relative && !starts_section) {
      used_otherwise.insert(mention.target);
    }
  }
  std::erase_if(registered,
                [&](std::uint64_t address) { return used_otherwise.contains(address); });
  return registered;
}

struct Candidate {
  Slot* slot;
  std::vector<std::uint64_t> wrappers = {};
  Obstacle obstacle = Obstacle::none;

  [[nodiscard]] bool is_input() const { return slot->container->in_relocatable_section; }
  [[nodiscard]] bool is_of_a_link() const {
    return is_input() || slot->wrapper_version == wrapper::linked;
  }
};

std::vector<Candidate> find_candidates(const ElfFile& elf_file,
                                       const std::vector<Pointer>& pointers,
                                       SlotSections& sections) {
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
      if (!has_place || slot.keeps_room() || candidate.wrappers.size() != 1) {
        candidate.obstacle = Obstacle::other_use;
      }
    }
  }
  return candidates;
}

void find_other_runtimes(const ElfFile& elf_file, const Directory& directory,
                         std::vector<Candidate>& candidates) {
  std::set<std::uint64_t> wrappers;
  for (const Candidate& candidate : candidates) {
    wrappers.insert(candidate.wrappers.begin(), candidate.wrappers.end());
  }
  const std::set<std::uint64_t> registered = registered_wrappers(elf_file, directory, wrappers);
  for (Candidate& candidate : candidates) {
    if (candidate.obstacle == Obstacle::none && !candidate.is_input() &&
        !registered.contains(candidate.wrappers.front())) {
      candidate.obstacle = Obstacle::other_runtime;
    }
  }
}

void find_exports(const Names& exported, std::vector<Candidate>& candidates) {
  std::vector<std::uint64_t> sizes;
  for (const Candidate& candidate : candidates) {
    sizes.push_back(candidate.slot->room);
  }
  parallel_for(sizes, [&](std::size_t index) {
    if (exports_something(*candidates[index].slot->container, exported)) {
      candidates[index].obstacle = Obstacle::exported;
    }
  });
}

/// Nothing tells which inputs went into which device link. So the inputs can be packed only if all
/// results are, and what an input exports counts for each result.
void keep_links_whole(bool is_linked_elsewhere, std::vector<Candidate>& candidates) {
  bool has_result = false;
  bool result_stays = false;
  bool input_exports = false;
  for (const Candidate& candidate : candidates) {
    const bool is_result = candidate.is_of_a_link() && !candidate.is_input();
    has_result |= is_result;
    result_stays |= is_result && candidate.obstacle != Obstacle::none;
    input_exports |= candidate.is_input() && candidate.obstacle == Obstacle::exported;
  }
  const bool inputs_stay = !has_result || result_stays || is_linked_elsewhere;
  for (Candidate& candidate : candidates) {
    if (candidate.obstacle == Obstacle::none && candidate.is_of_a_link() &&
        (input_exports || (candidate.is_input() && inputs_stay))) {
      candidate.obstacle = Obstacle::other_link;
    }
  }
}

/// What the runtime registers at start-up under the static CUDA runtime. It finds that out by
/// itself, so this serves only to tell the user.
struct EarlySigns {
  bool is_cuda_13 = false;
  bool has_managed = false;
};

EarlySigns early_signs(const Container& container) {
  auto entry = std::ranges::find(container.entries, Kind::cubin, &Entry::kind);
  if (entry == container.entries.end()) {
    entry = std::ranges::find(container.entries, Kind::ptx, &Entry::kind);
  }
  if (entry == container.entries.end() || entry->is_opaque()) {
    return {};
  }
  const Blob image = entry->decode();
  if (entry->kind() == Kind::ptx) {
    return {entry->code_version() >= Version{9, 0},
            contains(image.bytes(), ".attribute(.managed)")};
  }
  constexpr int managed = 4;
  return {cubin_release(image.bytes()).has_value(),
          std::ranges::any_of(ElfFile(image.bytes()).symbols(), [](const ElfFile::Symbol& symbol) {
            return (symbol.record.other & managed) != 0;
          })};
}

Strings notes_on_early_modules(const std::vector<Container>& containers,
                               const std::vector<std::size_t>& packed) {
  bool is_cuda_13 = false;
  std::vector<std::size_t> managing;
  for (const std::size_t index : packed) {
    const EarlySigns signs = early_signs(containers[index]);
    is_cuda_13 |= signs.is_cuda_13;
    if (signs.has_managed) {
      managing.push_back(index);
    }
  }
  constexpr std::string_view remedy = "CUDA_RUNTIME_LIBRARY Shared puts that off until first use";
  if (!is_cuda_13 && !packed.empty()) {
    return {formatted("the static runtime of CUDA 12 needs all modules unpacked at start-up ({})",
                      remedy)};
  }
  if (!managing.empty()) {
    return {formatted(
        "the static CUDA runtime needs modules with __managed__ variables unpacked at start-up "
        "({}): {}",
        remedy, name_containers(containers, managing))};
  }
  return {};
}

}  // namespace

Strings choose_deferrable(const ElfFile& elf_file, Directory& directory,
                          const std::vector<Pointer>& pointers,
                          const std::vector<Container>& containers, SlotSections& sections) {
  const DynamicSymbols symbols = read_dynamic_symbols(elf_file);
  std::vector<Candidate> candidates = find_candidates(elf_file, pointers, sections);
  find_other_runtimes(elf_file, directory, candidates);
  if (symbols.shares_runtime) {
    find_exports(symbols.exported, candidates);
  }
  keep_links_whole(symbols.is_linked_elsewhere, candidates);

  std::map<Obstacle, std::vector<std::size_t>> groups;
  for (const Candidate& candidate : candidates) {
    candidate.slot->may_be_packed = candidate.obstacle == Obstacle::none;
    groups[candidate.obstacle].push_back(
        static_cast<std::size_t>(candidate.slot->container - containers.data()));
  }
  Strings notes;
  for (const auto& [obstacle, indices] : groups) {
    if (obstacle != Obstacle::none) {
      notes.push_back(formatted("{} of {} fatbins stay out of the pack, since {}: {}",
                                indices.size(), candidates.size(), explain(obstacle),
                                name_containers(containers, indices)));
    }
  }
  directory.record.shares_runtime = symbols.shares_runtime ? 1 : 0;
  if (!symbols.shares_runtime) {
    extend(notes, notes_on_early_modules(containers, groups[Obstacle::none]));
  } else if (groups.contains(Obstacle::none)) {
    notes.emplace_back(
        "it shares the CUDA runtime with other libraries. If it hands one of them the address of a "
        "kernel or device variable, it must call fatbin_load_all() first");
  }
  return notes;
}

}  // namespace fatbin

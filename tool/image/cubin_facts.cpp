// The numbers of attributes and instructions come from comparing cubins with what cuobjdump prints.
#include <unordered_map>
#include <unordered_set>

#include "image/cubin.hpp"
#include "image/debug_data.hpp"
#include "image/definitions.hpp"
#include "image/lasting_symbol.hpp"
#include "object/elf_reader.hpp"
#include "support/error.hpp"

namespace fatbin {
namespace {

namespace attribute {
constexpr char least_stack = 0x12;
constexpr char registers = 0x2f;
constexpr char annotations = 0x55;
/// The most and the required threads, and the required and the most blocks of a cluster.
constexpr std::array<char, 4> launch_bounds = {0x05, 0x10, 0x3d, 0x3f};
}  // namespace attribute

constexpr std::uint64_t instruction_size = 16;

/// Each is {format, number, 16 bits}. In format 4, those count the bytes of a value that follows.
template <typename Use>
void for_each_attribute(Bytes section, const Use& use) {
  for (std::uint64_t at = 0; at + 4 <= section.size(); at += 4) {
    if (section[at] == 4) {
      const Bytes value = slice(section, at + 4, load<std::uint16_t>(section, at + 2));
      use(section[at + 1], value);
      at += value.size();
    }
  }
}

std::uint32_t opcode_at(Bytes code, std::uint64_t offset) {
  return load<std::uint16_t>(code, offset) & 0x1ffU;
}

/// Those of the instruction at `offset`, if it is a load or store of local memory.
std::uint32_t bytes_moved(Bytes code, std::uint64_t offset) {
  const std::uint32_t opcode = opcode_at(code, offset);
  constexpr std::array<std::uint32_t, 8> widths = {1, 1, 2, 2, 4, 8, 16, 16};
  return opcode == 0x183 || opcode == 0x187
             ? widths[(load<std::uint8_t>(code, offset + 9) >> 1) & 7]
             : 0;
}

Body body_of(Bytes code) {
  // Moves, constants, integer arithmetic, the stack, barriers, and calls, branches and ends.
  constexpr auto idle = std::to_array<std::uint32_t>(
      {0x002, 0x005, 0x00c, 0x010, 0x012, 0x024, 0x031, 0x035, 0x036, 0x082, 0x090, 0x0b9,
       0x0c2, 0x118, 0x119, 0x141, 0x143, 0x144, 0x145, 0x146, 0x147, 0x148, 0x14d, 0x14e,
       0x150, 0x155, 0x15c, 0x182, 0x183, 0x187, 0x189, 0x192, 0x1ab, 0x1ac, 0x1c3});
  // Stores and atomic operations, on generic, global and shared memory.
  constexpr auto writes =
      std::to_array<std::uint32_t>({0x185, 0x186, 0x188, 0x18a, 0x18c, 0x18e, 0x1a6, 0x1a8, 0x1a9});
  constexpr std::uint64_t longest_stub = 128 * instruction_size;
  Body body = code.size() > longest_stub ? Body::real : Body::stub;
  for (std::uint64_t at = 0; at + instruction_size <= code.size() && body != Body::real;
       at += instruction_size) {
    const std::uint32_t opcode = opcode_at(code, at);
    body = std::max(body, std::ranges::binary_search(writes, opcode) ? Body::real
                          : std::ranges::binary_search(idle, opcode) ? Body::stub
                                                                     : Body::unknown);
  }
  return body;
}

Part part_of(const elf::SectionHeader& section, std::string_view name) {
  if (is_debug_section(name)) {
    return Part::debug;
  }
  if (name.starts_with(".nv.capmerc") || name.starts_with(".nv.merc")) {
    return Part::family_code;
  }
  if (section.type == elf::section_strtab || section.type == elf::section_symtab) {
    return Part::names;
  }
  return name.starts_with(".text.")         ? Part::code
         : name.starts_with(".nv.constant") ? Part::constants
         : name.starts_with(".nv.global")   ? Part::data
                                            : Part::attributes;
}

class CubinReader {
 public:
  explicit CubinReader(Bytes cubin)
      : cubin_(cubin),
        file_(cubin),
        symbols_(file_.symbols()),
        is_known_code_(CubinHeader::read(cubin).sm >= 70),
        marks_spills_(cubin_release(cubin).value_or(Version()).major >= 13) {
    for (const auto& [name, record] : symbols_) {
      if ((record.info & 15) == elf::symbol_function && record.section != 0) {
        functions_[name].is_kernel = is_kernel(record);
      }
    }
  }

  ImageFacts read(Depth depth) {
    read_sections();
    for_each_attribute(file_.section(".nv.info"), [&](char number, Bytes value) {
      Function* function = number == attribute::registers || number == attribute::least_stack
                               ? function_at(load<std::uint32_t>(value))
                               : nullptr;
      if (function != nullptr && number == attribute::registers) {
        function->resources.registers = load<std::uint32_t>(value, 4);
      } else if (function != nullptr) {
        const auto size = load<std::uint32_t>(value, 4);
        function->resources.stack = size == ~0U ? std::nullopt : std::optional(size);
      }
    });
    if (depth == Depth::instructions) {
      read_definitions();
      read_relocations();
      read_calls();
    }
    CallFollower follower;
    for (auto& [name, function] : functions_) {
      if (function.is_kernel) {
        count_spills(function);
        KernelFacts& kernel = facts_.kernels[name] = {function.size, function.resources};
        if (depth == Depth::instructions) {
          follower.follow(function, kernel);
        }
      }
    }
    for (const auto& [name, function] : functions_) {
      if (!function.is_kernel) {
        follower.add_if_unreached(name, function, facts_);
      }
    }
    for (const auto& [name, variable] : variables_) {
      follower.add_if_unreached(name, variable, facts_);
    }
    return std::move(facts_);
  }

 private:
  struct Function : Definition {
    bool is_kernel = false;
    std::uint64_t size = 0;
    Resources resources;
    Bytes code;
    Bytes literals;
    Bytes attributes;
  };

  Function* function_at(std::uint32_t symbol) {
    const auto found =
        symbol < symbols_.size() ? functions_.find(symbols_[symbol].name) : functions_.end();
    return found == functions_.end() ? nullptr : &found->second;
  }

  static void add_section(Function& owner, std::string_view kind, const elf::SectionHeader& section,
                          Bytes content) {
    const auto size = static_cast<std::uint32_t>(section.size);
    if (kind == ".text") {
      owner.code = content;
      owner.resources.registers = section.info >> 24;
    } else if (kind == ".nv.info") {
      owner.attributes = content;
    } else if (kind == ".nv.shared") {
      owner.resources.shared = size;
    } else if (kind.starts_with(".nv.constant")) {
      owner.resources.constant += size;
      owner.literals = kind == ".nv.constant0" ? owner.literals : content;
    }
  }

  void read_sections() {
    const auto& sections = file_.section_headers();
    // ElfFile cuts the names of sections short, and here their ends matter.
    const std::uint16_t table = file_.header().section_names_index;
    const Bytes names =
        sections.empty() ? "" : file_.content(table != 0xffff ? table : sections[0].link);
    std::uint64_t work = 0;
    // The code for a family shares some bytes with other sections.
    std::unordered_set<std::uint64_t> counted;
    for (std::uint64_t index = 1; index < sections.size(); ++index) {
      const elf::SectionHeader& section = sections[index];
      const std::string_view name = c_string(names, section.name);
      Bytes content = is_undefined_memory(section, name) ? "" : file_.content(index);
      require_no_overlap(work += name.size() + content.size());
      // A kernel may be called `info`, but `.nv.info` is still not its own.
      const std::size_t dot = name.rfind('.');
      const auto owner = dot > 3 ? functions_.find(name.substr(dot + 1)) : functions_.end();
      if (owner != functions_.end()) {
        add_section(owner->second, name.substr(0, dot), section, content);
      }
      const Part part = part_of(section, name);
      if (!content.empty() && !counted.insert(section.offset).second) {
        continue;
      }
      facts_.bytes_of(part) += content.size();
      if (part != Part::names && name != ".nv.merc.symtab") {
        (owner != functions_.end() && owner->second.is_kernel ? owner->second.size
                                                              : facts_.shared) += content.size();
      }
    }
  }

  void count_spills(Function& kernel) const {
    std::uint32_t bytes = 0;
    for_each_attribute(kernel.attributes, [&](char number, Bytes value) {
      constexpr std::uint32_t spill = 1;
      for (std::uint64_t at = 0; number == attribute::annotations && is_known_code_ &&
                                 at + 8 <= value.size() && load<std::uint32_t>(value, at) == spill;
           at += 8) {
        bytes += bytes_moved(kernel.code, load<std::uint32_t>(value, at + 4));
      }
    });
    const bool can_tell = bytes != 0 || marks_spills_ || kernel.resources.stack == 0U;
    kernel.resources.spills = can_tell ? std::optional(bytes) : std::nullopt;
  }

  void read_definitions() {
    const auto& sections = file_.section_headers();
    std::uint64_t work = 0;
    for (const auto& [name, record] : symbols_) {
      if (record.section == 0 || record.section >= sections.size()) {
        continue;
      }
      const auto function = functions_.find(name);
      const elf::SectionHeader& section = sections[record.section];
      const std::string_view home = file_.name_of(section);
      if (function != functions_.end() && !function->second.code.empty()) {
        starts_[{record.section, 0}] = &function->second;
      } else if (record.size != 0 && (record.info & 15) != elf::symbol_section &&
                 (home == ".nv.global.init" || home == ".nv.constant3")) {
        const Bytes value = slice(file_.content(record.section), record.value, record.size);
        require_no_overlap(work += value.size());
        (starts_[{record.section, record.value}] = &variables_[name])->hash = hash_of(value);
      }
    }
    for (auto& [name, function] : functions_) {
      if (function.code.empty()) {
        continue;
      }
      function.hash = mixed(hash_of(function.code), hash_of(function.literals));
      function.body = is_known_code_ ? body_of(function.code) : Body::unknown;
      for_each_attribute(function.attributes, [&, &hash = function.hash](char number, Bytes value) {
        if (std::ranges::count(attribute::launch_bounds, number) != 0) {
          hash += mixed(hash_of(value), static_cast<std::uint64_t>(number));
        }
      });
    }
  }

  /// Before a link, only these tell which function is called or which variable is used.
  void read_relocations() {
    const auto& sections = file_.section_headers();
    std::unordered_map<std::uint32_t, std::uint64_t> targets;
    for (std::uint64_t index = 1; index < sections.size(); ++index) {
      const elf::SectionHeader& section = sections[index];
      const std::uint64_t size = section.type == elf::section_rela  ? sizeof(elf::Relocation)
                                 : section.type == elf::section_rel ? 16
                                                                    : 0;
      const auto first = starts_.lower_bound({section.info, 0});
      if (size == 0 || first == starts_.end() || first->first.first != section.info) {
        continue;
      }
      const Bytes table = file_.content(index);
      for (std::uint64_t at = 0; at + size <= table.size(); at += size) {
        elf::Relocation one;
        std::memcpy(static_cast<void*>(&one), table.data() + at, size);
        const auto after = starts_.upper_bound({section.info, one.offset});
        if (after == first || one.symbol >= symbols_.size()) {
          continue;
        }
        const auto [target, is_new] = targets.try_emplace(one.symbol);
        if (is_new) {
          target->second = lasting_hash(symbols_[one.symbol].name).value_or(0);
        }
        const auto& [start, owner] = *std::prev(after);
        const std::uint64_t use = mixed(mixed(one.offset - start.second, one.type),
                                        static_cast<std::uint64_t>(one.addend));
        owner->hash += mixed(use, target->second);
      }
    }
  }

  /// The graph starts with pairs of a caller and a callee. Rows without a caller part its tables.
  void read_calls() {
    const Bytes graph = file_.section(".nv.callgraph");
    for (std::uint64_t at = 8; at + 8 <= graph.size() && load<std::uint32_t>(graph, at) != 0;
         at += 8) {
      Function* caller = function_at(load<std::uint32_t>(graph, at));
      const auto symbol = load<std::uint32_t>(graph, at + 4);
      if (caller == nullptr || symbol >= symbols_.size()) {
        continue;
      }
      if (const Function* callee = function_at(symbol)) {
        caller->callees.push_back(callee);
      } else if (!is_one_of(symbols_[symbol].name, "vprintf __assertfail")) {
        caller->body = std::max(caller->body, Body::unknown);
      }
    }
  }

  void require_no_overlap(std::uint64_t bytes_read) const {
    if (bytes_read > 16 * cubin_.size()) {
      throw Error("damaged: its sections, variables or names overlap");
    }
  }

  Bytes cubin_;
  ElfFile file_;
  std::vector<ElfFile::Symbol> symbols_;
  bool is_known_code_;
  bool marks_spills_;
  std::unordered_map<std::string_view, Function> functions_;
  std::unordered_map<std::string_view, Definition> variables_;
  /// By section and offset.
  std::map<std::pair<std::uint32_t, std::uint64_t>, Definition*> starts_;
  ImageFacts facts_;
};

}  // namespace

ImageFacts cubin_facts(Bytes cubin, Depth depth) { return CubinReader(cubin).read(depth); }

}  // namespace fatbin

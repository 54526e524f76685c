#include "container/solid/cubin_stream.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "image/cubin.hpp"
#include "object/elf_reader.hpp"
#include "support/error.hpp"

namespace fatbin::solid {
namespace {

constexpr std::uint32_t nvidia_types = 0x70000000;

bool is_all_zeros(Bytes bytes) { return bytes.find_first_not_of('\0') == Bytes::npos; }

bool is_code(const elf::SectionHeader& section) {
  return section.type == elf::section_progbits && (section.flags & elf::flag_executable) != 0 &&
         section.size % 16 == 0;
}

bool has_wide_instructions(Bytes cubin) { return CubinHeader::read(cubin).sm >= 70; }

/// The part that suits a section, going by its type. The ones from 0x80 on are like their plain
/// twins, for the code that the driver can translate for a later GPU.
unsigned part_for(const elf::SectionHeader& section) {
  constexpr std::uint32_t rel = 9;
  switch (section.type) {
    case elf::section_progbits:
      return (section.flags & elf::flag_allocated) != 0 ? FATBIN_CONSTANTS : FATBIN_UNWINDING;
    case elf::section_strtab:
      return FATBIN_STRINGS;
    case elf::section_symtab:
    case nvidia_types + 0x85:
      return FATBIN_SYMBOLS;
    case rel:
    case elf::section_rela:
    case nvidia_types + 0x82:
      return FATBIN_RELOCATIONS;
    case nvidia_types:
    case nvidia_types + 0x83:
      return FATBIN_ATTRIBUTES;
    case nvidia_types + 0x16:
      return FATBIN_CAPSULES;
    default:
      return FATBIN_OTHER;
  }
}

class CubinSplitter {
 public:
  CubinSplitter(Bytes payload, const ShapeTable& shapes)
      : payload_(payload), elf_(payload), sections_(elf_.section_headers()), code_(shapes) {}

  std::optional<Stream> split() {
    const elf::FileHeader& header = elf_.header();
    if (header.file_class != elf::class_64 || header.section_count != sections_.size() ||
        header.sections_offset < sizeof header) {
      return std::nullopt;
    }
    parts_[FATBIN_OTHER] = payload_.substr(0, sizeof header);
    std::vector<unsigned> forms;
    std::uint64_t end = sizeof header;
    for (std::uint64_t index = 0; index < sections_.size(); ++index) {
      const elf::SectionHeader& section = sections_[index];
      // A section that shares bytes with an earlier one, or lies out of order, is left to the gaps.
      const bool has_content = section.type != elf::section_nobits && section.size != 0 &&
                               section.offset >= end && section.offset <= header.sections_offset &&
                               section.size <= header.sections_offset - section.offset;
      if (has_content) {
        put_gap(end, section.offset);
        end = section.offset + section.size;
      }
      forms.push_back(has_content ? put_content(index) : unsigned{FATBIN_NO_CONTENT});
    }
    if (!string_starts_.contains(header.section_names_index)) {
      return std::nullopt;
    }
    put_gap(end, header.sections_offset);
    put_gap(header.sections_offset + (sections_.size() * sizeof(elf::SectionHeader)),
            payload_.size());
    // The decoder needs the sections' numbers before those of the symbols.
    const std::string symbol_numbers = std::exchange(parts_[FATBIN_NUMBERS], {});
    put_section_headers(forms);
    parts_[FATBIN_NUMBERS] += symbol_numbers;
    code_.finish(parts_[FATBIN_ROWS], parts_[FATBIN_COLUMNS]);
    return Stream::of_parts(FATBIN_CUBIN_STREAM, parts_);
  }

 private:
  void put_gap(std::uint64_t start, std::uint64_t end) {
    const Bytes gap = payload_.substr(start, end - start);
    if (!gap.empty()) {
      parts_[FATBIN_OTHER]
          .append(1, is_all_zeros(gap) ? 0 : 1)
          .append(is_all_zeros(gap) ? "" : gap);
    }
  }

  /// Returns the form that it took.
  unsigned put_content(std::uint64_t index) {
    const elf::SectionHeader& section = sections_[index];
    const Bytes content = elf_.content(index);
    if (is_code(section) && has_wide_instructions(payload_) && code_.add(content)) {
      return FATBIN_ROWS;
    }
    const unsigned part = part_for(section);
    if (part == FATBIN_CONSTANTS && is_all_zeros(content)) {
      return FATBIN_ZEROS;
    }
    const bool is_put = part == FATBIN_STRINGS       ? put_strings(index, content)
                        : part == FATBIN_SYMBOLS     ? put_symbols(section, content)
                        : part == FATBIN_RELOCATIONS ? put_relocations(section, content)
                        : part == FATBIN_ATTRIBUTES  ? put_attributes(section, std::string(content))
                                                     : put_bytes(part, content);
    if (!is_put) {
      parts_[FATBIN_OTHER] += content;
    }
    return is_put ? part : unsigned{FATBIN_OTHER};
  }

  bool put_bytes(unsigned part, Bytes content) {
    // A capsule starts with the number of its section.
    if (part == FATBIN_CAPSULES && content.size() >= 4) {
      const auto number = load<std::uint32_t>(content);
      parts_[part] += to_bytes(number - std::exchange(last_capsule_, number));
      content.remove_prefix(4);
    }
    parts_[part] += content;
    return true;
  }

  /// Such as `.nv.info.`, `_Z4sortPi` and nothing, or `$`, `_Z4sortPi` and `$_Z4swapii`.
  bool put_strings(std::uint64_t index, Bytes table) {
    if (table.back() != '\0') {
      return false;
    }
    std::vector<std::uint32_t>& starts = string_starts_[index];
    for (std::size_t at = 0; at < table.size();) {
      const Bytes text = c_string(table, at);
      const std::size_t mangled = text.find("_Z");
      const std::size_t core = mangled != Bytes::npos ? mangled : text.rfind('.') + 1;
      const std::size_t suffix = std::min(text.find('$', core + 1), text.size());
      affixes_.put(text.substr(0, core), parts_[FATBIN_STRINGS], parts_[FATBIN_NAMES]);
      cores_.put(text.substr(core, suffix - core), parts_[FATBIN_STRINGS], parts_[FATBIN_NAMES]);
      affixes_.put(text.substr(suffix), parts_[FATBIN_STRINGS], parts_[FATBIN_NAMES]);
      starts.push_back(static_cast<std::uint32_t>(at));
      at += text.size() + 1;
    }
    return true;
  }

  void put_name(std::uint64_t table, std::uint32_t offset, std::uint64_t& last,
                std::string& part) const {
    const std::vector<std::uint32_t>& starts = string_starts_.at(table);
    const auto string =
        static_cast<std::uint64_t>(std::ranges::upper_bound(starts, offset) - starts.begin() - 1);
    const std::uint32_t skip = offset - starts[string];
    put_number(part, (2 * change_code(std::exchange(last, string), string)) + (skip != 0 ? 1 : 0));
    if (skip != 0) {
      put_number(part, skip);
    }
  }

  bool put_symbols(const elf::SectionHeader& table, Bytes content) {
    if (content.size() % sizeof(elf::Symbol) != 0 || !string_starts_.contains(table.link)) {
      return false;
    }
    std::string& part = parts_[FATBIN_SYMBOLS];
    std::uint64_t last_name = 0;
    std::uint64_t last_section = 0;
    for (std::size_t at = 0; at < content.size(); at += sizeof(elf::Symbol)) {
      const auto symbol = load<elf::Symbol>(content, at);
      const bool fills = symbol.size != 0 && symbol.section != 0 &&
                         symbol.section < sections_.size() &&
                         symbol.value + symbol.size == sections_[symbol.section].size;
      const int marks = (symbol.name != 0 ? FATBIN_HAS_NAME : 0) |
                        (symbol.section != 0 ? FATBIN_HAS_SECTION : 0) |
                        (symbol.value != 0 ? FATBIN_HAS_VALUE : 0) |
                        (fills              ? FATBIN_FILLS_SECTION
                         : symbol.size != 0 ? FATBIN_HAS_SIZE
                                            : 0);
      part.append(1, static_cast<char>(marks)).append(content.substr(at + 4, 2));
      if (symbol.name != 0) {
        put_name(table.link, symbol.name, last_name, part);
      }
      if (symbol.section != 0) {
        put_change(part, std::exchange(last_section, symbol.section), symbol.section);
      }
      if (symbol.value != 0) {
        put_number(parts_[FATBIN_NUMBERS], symbol.value);
      }
      if ((marks & FATBIN_HAS_SIZE) != 0) {
        put_number(parts_[FATBIN_NUMBERS], symbol.size);
      }
    }
    return true;
  }

  bool put_relocations(const elf::SectionHeader& table, Bytes content) {
    const std::size_t width = table.entry_size == 16 ? 16 : sizeof(elf::Relocation);
    if (content.size() % width != 0) {
      return false;
    }
    std::string& part = parts_[FATBIN_RELOCATIONS];
    elf::Relocation last;
    for (std::size_t at = 0; at < content.size(); at += width) {
      const elf::Relocation next{load<std::uint64_t>(content, at),
                                 load<std::uint32_t>(content, at + 8),
                                 load<std::uint32_t>(content, at + 12)};
      put_change(part, last.offset, next.offset);
      put_number(part, next.type);
      put_change(part, last.symbol, next.symbol);
      if (width != 16) {
        put_change(part, 0, load<std::uint64_t>(content, at + 16));
      }
      last = next;
    }
    return true;
  }

  /// Lists of the offsets of instructions rise, alone or in pairs with something else.
  static unsigned stride_of_rising(const std::vector<std::uint32_t>& words) {
    const auto rises = [&](std::size_t stride) {
      for (std::size_t at = stride; at < words.size(); ++at) {
        if (words[at] < words[at - stride] ||
            (stride == 1 && (words[at] % 16 != 0 || words[at] == words[at - 1]))) {
          return false;
        }
      }
      return words.size() >= 2 * stride;
    };
    return rises(1) ? FATBIN_RISING : rises(2) ? FATBIN_RISING_PAIRS : 0;
  }

  bool put_attributes(const elf::SectionHeader& section, std::string content) {
    constexpr std::uint64_t belongs_to_a_kernel = 0x40;
    constexpr std::uint8_t parameter_bank = 0x0a;
    constexpr std::uint8_t parameter = 0x17;
    std::array<std::uint32_t, 256> last = last_of_attribute_;
    for (std::size_t at = 0; at + 4 <= content.size();) {
      const auto [format, attribute] = load<std::array<std::uint8_t, 2>>(content, at);
      const std::size_t length = format == 4 ? load<std::uint16_t>(content, at + 2) : 0;
      if (format > 63 || length > content.size() - at - 4) {
        return false;
      }
      std::vector<std::uint32_t> words(length / 4);
      std::ranges::copy(Bytes(content).substr(at + 4, 4 * words.size()),
                        reinterpret_cast<char*>(words.data()));
      unsigned how = attribute == parameter ? 0 : stride_of_rising(words);
      // These start with the number of a symbol.
      if (length == 8 &&
          ((section.flags & belongs_to_a_kernel) == 0 || attribute == parameter_bank)) {
        how = FATBIN_FIRST_FOLLOWS_LAST;
        words[0] -= std::exchange(last[attribute], words[0]);
      }
      for (std::size_t word = words.size();
           how != 0 && how != FATBIN_FIRST_FOLLOWS_LAST && word-- > how;) {
        words[word] -= words[word - how];
      }
      content[at] = static_cast<char>(format | (how << 6));
      std::ranges::copy(Bytes(reinterpret_cast<const char*>(words.data()), 4 * words.size()),
                        &content[at + 4]);
      at += 4 + length;
    }
    last_of_attribute_ = last;
    parts_[FATBIN_ATTRIBUTES] += content;
    return true;
  }

  void put_section_headers(const std::vector<unsigned>& forms) {
    const auto kind_of = [](const elf::SectionHeader& s) {
      const std::uint64_t type = s.type >> 28 == 7 ? (std::uint64_t{s.type ^ nvidia_types} * 2) + 1
                                                   : std::uint64_t{s.type} * 2;
      return std::array<std::uint64_t, 6>{type,   s.flags,     s.address,
                                          s.link, s.alignment, s.entry_size};
    };
    std::string& part = parts_[FATBIN_SECTIONS];
    std::string& numbers = parts_[FATBIN_NUMBERS];
    elf::SectionHeader last;
    std::uint64_t last_name = 0;
    std::uint64_t end = sizeof(elf::FileHeader);
    for (std::size_t index = 0; index < sections_.size(); ++index) {
      const elf::SectionHeader& section = sections_[index];
      const std::uint64_t expected =
          section.alignment > 1 ? (end + section.alignment - 1) & (0 - section.alignment) : end;
      const bool new_kind = kind_of(section) != kind_of(last);
      part += static_cast<char>(static_cast<int>(forms[index]) | (new_kind ? FATBIN_NEW_KIND : 0) |
                                (section.size != last.size ? FATBIN_NEW_SIZE : 0) |
                                (section.offset != expected ? FATBIN_ODD_PLACE : 0) |
                                (section.info >> 24 != 0 ? FATBIN_HIGH_INFO : 0));
      for (const std::uint64_t field : kind_of(section)) {
        if (new_kind) {
          put_number(part, field);
        }
      }
      // The code of older cubins has its number of registers in the high byte.
      put_change(part, last.info & 0xffffff, section.info & 0xffffff);
      numbers.append(section.info >> 24 != 0 ? 1 : 0, static_cast<char>(section.info >> 24));
      if (section.offset != expected) {
        put_change(numbers, expected, section.offset);
      }
      if (section.size != last.size) {
        put_number(numbers, section.size % 128 == 0 ? section.size / 64 : (2 * section.size) + 1);
      }
      put_name(elf_.header().section_names_index, section.name, last_name, part);
      end = forms[index] != FATBIN_NO_CONTENT ? section.offset + section.size : end;
      last = section;
    }
  }

  Bytes payload_;
  ElfFile elf_;
  const std::vector<elf::SectionHeader>& sections_;
  CodeSplitter code_;
  std::vector<std::string> parts_ = std::vector<std::string>(FATBIN_CUBIN_PARTS);
  std::map<std::uint64_t, std::vector<std::uint32_t>> string_starts_;
  TextPool affixes_{false};
  TextPool cores_{true};
  std::array<std::uint32_t, 256> last_of_attribute_ = {};
  std::uint32_t last_capsule_ = 0;
};

}  // namespace

std::vector<Bytes> code_sections(Bytes payload) {
  std::vector<Bytes> code;
  try {
    const ElfFile file(payload);
    std::uint64_t end = 0;
    for (const elf::SectionHeader& section : file.section_headers()) {
      if (is_code(section) && section.offset >= end && has_wide_instructions(payload)) {
        code.push_back(slice(payload, section.offset, section.size));
        end = section.offset + section.size;
      }
    }
  } catch (const Error&) {
    code.clear();
  }
  return code;
}

std::optional<Stream> cubin_stream(Bytes payload, const ShapeTable& shapes) {
  try {
    return CubinSplitter(payload, shapes).split();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace fatbin::solid

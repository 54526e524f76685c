// A relocatable object described without regard to its file format, and the writers for it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/bytes.hpp"

namespace fatbin {

enum class ObjectFormat : std::uint8_t { elf, coff };
enum class Machine : std::uint8_t { x86_64, aarch64 };

struct Target {
  ObjectFormat format;
  Machine machine;

  /// From a triple such as `aarch64-linux-gnu` or `x86_64-pc-windows-msvc`.
  static Target parse(std::string_view triple);
  /// The platform that this program runs on.
  static Target host();
};

/// Containers lie back to back in a linked section only if all of its parts have this alignment.
inline constexpr std::size_t section_alignment = 8;

struct Object {
  enum class Use : std::uint8_t { constants, large_constants, pointers, code, constructors };

  enum class Fixup : std::uint8_t {
    pointer,         ///< the symbol's 64-bit address
    x86_relative,    ///< 32 bits, relative to the end of the field
    aarch64_page,    ///< the operand of ADRP
    aarch64_offset,  ///< the operand of the ADD after it
  };

  struct Relocation {
    std::uint32_t offset;
    Fixup fixup;
    std::uint32_t symbol;
  };

  struct Section {
    /// Empty for the format's usual section for that use.
    std::string name;
    Use use;
    Rope content;
    std::vector<Relocation> relocations = {};

    /// Adds the content and relocations of `part`, aligned as a section is, and returns its offset.
    std::uint64_t append(const Section& part) {
      content.pad(section_alignment);
      const std::uint64_t start = content.size();
      content.append(part.content);
      for (Relocation relocation : part.relocations) {
        relocation.offset += static_cast<std::uint32_t>(start);
        relocations.push_back(relocation);
      }
      return start;
    }
  };

  enum class Linkage : std::uint8_t {
    local,
    hidden,
    weak_reference,
  };

  struct Symbol {
    std::string name;
    Linkage linkage;
    std::uint32_t section = 0;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };

  /// These return the index of what they add.
  std::uint32_t add(Section section) {
    sections.push_back(std::move(section));
    return static_cast<std::uint32_t>(sections.size() - 1);
  }
  std::uint32_t add(Symbol symbol) {
    symbols.push_back(std::move(symbol));
    return static_cast<std::uint32_t>(symbols.size() - 1);
  }

  std::vector<Section> sections;
  std::vector<Symbol> symbols;
};

/// ELF linkers put sections with this prefix behind all that 32-bit relocations must reach.
inline constexpr std::string_view large_section_prefix = ".lrodata";

Rope write_elf(const Object& object, Machine machine);
Rope write_coff(const Object& object, Machine machine);

inline Rope write_object(const Object& object, Target target) {
  return target.format == ObjectFormat::elf ? write_elf(object, target.machine)
                                            : write_coff(object, target.machine);
}

}  // namespace fatbin

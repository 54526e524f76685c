// Finds what refers to a range of addresses in a linked ELF file.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "object/elf_reader.hpp"

namespace fatbin {

using AddressFilter = std::function<bool(std::uint64_t)>;

/// An address in the data of a linked file.
struct Pointer {
  std::uint64_t target;
  /// The offsets in the file that hold it: its own, its relocation's, or both. With none, it cannot
  /// be corrected.
  std::vector<std::uint64_t> fields;
  /// 0 if it is in no wrapper.
  std::uint32_t wrapper_version;
  /// Its own address.
  std::uint64_t place = 0;
};

/// The pointers that RELA and RELR relocations make, and those in wrappers, which have none in a
/// program with a fixed address. Exported symbols count as pointers that cannot be corrected.
std::vector<Pointer> find_pointers(Bytes file, const ElfFile& elf_file,
                                   const AddressFilter& wanted);

struct Mention {
  enum class Form : std::uint8_t {
    relative,  ///< An instruction computes it from its own address.
    number,    ///< Some bytes spell it.
    word,      ///< An aligned word outside the code spells it.
  };

  std::uint64_t target;
  Form form;
  /// The address of the instruction, or of the bytes.
  std::uint64_t place;
};

/// The addresses up to `last` that the code seems to compute. In a program with a fixed
/// address, also those that any bytes spell. Some are false, so this can only forbid a change.
std::vector<Mention> find_mentions(const ElfFile& elf_file, std::uint64_t last,
                                   const AddressFilter& wanted);

}  // namespace fatbin

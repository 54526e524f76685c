// What a linked ELF file takes from other files, and which of it a call leads to.
#pragma once

#include <map>
#include <optional>

#include "object/elf_reader.hpp"

namespace fatbin {

struct Import {
  /// It points into the file.
  std::string_view name;
  elf::Symbol symbol;
  /// It is the slot of a stub for calls, which the system may fill in only at the first one.
  bool is_for_calls;
  std::uint64_t relocation_offset;
};

/// By the address of the slot that gets the function's address.
using Imports = std::map<std::uint64_t, Import>;
Imports read_imports(const ElfFile& elf_file);

/// The code from `address` to the end of its section. Empty if there is none.
Bytes code_at(const ElfFile& elf_file, std::uint64_t address);
/// The stub through which the code calls the import in `slot`; 0 if none is found.
std::uint64_t stub_for(const ElfFile& elf_file, std::uint64_t slot);
/// What the instructions in the `reach` bytes from `place` seem to call, in their order: the slot
/// of an import, or else the address of a function.
std::vector<std::uint64_t> calls_after(const ElfFile& elf_file, const Imports& imports,
                                       std::uint64_t place, std::uint64_t reach);

}  // namespace fatbin

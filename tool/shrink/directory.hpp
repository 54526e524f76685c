// The record through which the runtime in runtime/lazy finds the packs of a linked file.
// Little-endian, in a section of its own. It has no address in it, so it needs no relocation.
// The pointer to module n of a pack is the pack's address plus n. See docs/formats.md.
#pragma once

#include <array>
#include <optional>

#include "object/elf_reader.hpp"

namespace fatbin {

struct DirectoryRecord {
  struct Pack {
    std::int64_t distance = 0;  ///< from the start of the record
    std::uint64_t size = 0;
    std::uint64_t module_count = 0;  ///< 0 until the file is shrunk
  };

  std::uint64_t magic = 0x595a414c42544146;  ///< "FATBLAZY"
  std::uint32_t version = 1;
  std::int32_t register_function = 0;  ///< from this field
  /// That of the modules, and that of the inputs of their device links.
  std::array<Pack, 2> packs = {};
  /// 1 if the CUDA runtime is a shared library, which takes modules at any time.
  std::uint64_t shares_runtime = 0;
};

struct Directory {
  DirectoryRecord record;
  std::uint64_t address;
  std::uint64_t file_offset;

  /// Nothing if the file was not linked with the runtime.
  static std::optional<Directory> find(const ElfFile& elf_file);

  [[nodiscard]] bool has_packs() const { return record.packs[0].module_count != 0; }
  [[nodiscard]] std::uint64_t address_of(const DirectoryRecord::Pack& pack) const {
    return address + static_cast<std::uint64_t>(pack.distance);
  }
  /// The address of the runtime's stand-in for __cudaRegisterFatBinary.
  [[nodiscard]] std::uint64_t register_function() const;
};

/// For `--solid` on any other file.
[[noreturn]] void throw_no_runtime();

}  // namespace fatbin

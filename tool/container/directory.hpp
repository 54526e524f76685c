// The record through which a linked file finds its solid packs at run time. The loader's format.h
// has its layout. In version 1, the wrapper of module n points to its pack's address plus n.
#pragma once

#include <optional>

#include "loader/format.h"
#include "object/elf_reader.hpp"

namespace fatbin {

inline constexpr std::string_view directory_section = ".fatbin_lazy";

struct Directory {
  /// Of version 1, only the fields that it has.
  fatbin_directory record;
  std::uint64_t address;
  std::uint64_t file_offset;

  /// Nothing if the file has no pack for a loader.
  static std::optional<Directory> find(const ElfFile& elf_file);

  [[nodiscard]] std::uint64_t address_of(const fatbin_pack_place& pack) const {
    return address + static_cast<std::uint64_t>(pack.distance);
  }
  /// Counts the modules, and then the link inputs.
  [[nodiscard]] std::uint64_t address_of_stand_in(std::uint64_t number) const {
    return address + sizeof record + (number * sizeof(fatbin_stand_in));
  }
  /// For a stand-in, its pack's address plus its number there. Any other address stays as it is.
  [[nodiscard]] std::uint64_t as_module_address(std::uint64_t target) const;
};

/// The path from a file's folder to the decoder that it shares with others; empty if it needs none.
std::string shared_decoder_of(Bytes file);

}  // namespace fatbin

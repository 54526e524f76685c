// Which containers of a linked file the loader is sure to serve.
#pragma once

#include "rewrite/loader_site.hpp"
#include "rewrite/slots.hpp"
#include "support/text.hpp"

namespace fatbin {

struct Packable {
  /// The kinds of CUDA runtime that they are registered with, as the directory has them. 0 if none
  /// may be packed.
  std::uint64_t runtimes = 0;
  /// Why the others stay ordinary fatbins.
  Strings notes = {};
};

/// Sets `may_be_packed` where only a runtime of CUDA 12 or 13 can reach a container.
Packable choose_packable(const ElfFile& elf_file, const LoaderSite& site,
                         const std::vector<Pointer>& pointers,
                         const std::vector<Container>& containers, SlotSections& sections);

}  // namespace fatbin

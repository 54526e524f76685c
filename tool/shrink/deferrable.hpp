// Which containers of a linked file may go into a pack, and be registered on first use.
#pragma once

#include "shrink/directory.hpp"
#include "shrink/references.hpp"
#include "shrink/slots.hpp"
#include "support/text.hpp"

namespace fatbin {

/// Sets `may_be_packed` where only the runtime can reach a container. Gives sentences on the rest,
/// and notes the kind of CUDA runtime in the directory.
Strings choose_deferrable(const ElfFile& elf_file, Directory& directory,
                          const std::vector<Pointer>& pointers,
                          const std::vector<Container>& containers, SlotSections& sections);

}  // namespace fatbin

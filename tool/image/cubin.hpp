#pragma once

#include "image/arch.hpp"
#include "image/image_symbols.hpp"
#include "object/elf_format.hpp"
#include "support/bytes.hpp"
#include "support/text.hpp"

namespace fatbin {

bool is_cubin(Bytes file);
/// Such a section has a size but no bytes, under several types.
bool is_undefined_memory(const elf::SectionHeader& section, std::string_view name);

/// What the ELF header of a cubin says.
struct CubinHeader {
  bool relocatable;
  Version version;
  std::uint32_t sm;
  /// Set in practice from sm_100 on. The container then repeats the `.nv.compat` section.
  bool exports_compatibility;

  static CubinHeader read(Bytes cubin);
};

/// Throws unless the file is a cubin with all of its tables and sections.
void verify_cubin(Bytes cubin);
/// With the `a` or `f` suffix that it was built for.
Arch cubin_arch(Bytes cubin);
/// The CUDA release that built it, which cubins record from 13.0 on.
std::optional<Version> cubin_release(Bytes cubin);
Bytes cubin_compatibility_section(Bytes cubin);
/// The size without the padding that a container added.
std::uint64_t cubin_size(Bytes padded);

bool is_kernel(const elf::Symbol& symbol);
Strings cubin_kernels(Bytes cubin);
ImageSymbols cubin_symbols(Bytes cubin);

}  // namespace fatbin

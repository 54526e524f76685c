#pragma once

#include <vector>

#include "object/section.hpp"

namespace fatbin {

/// Is it a program or DLL?
bool is_pe(Bytes file);
/// Is it a COFF object (/bigobj too) for x64 or arm64, or a PE program or DLL?
bool is_coff(Bytes file);
/// In a PE file, the linker has usually cut the names to eight characters.
std::vector<Section> read_coff_sections(Bytes file);

}  // namespace fatbin

// Line tables and debug data in cubins and PTX.
#pragma once

#include <string>

#include "support/bytes.hpp"

namespace fatbin {

/// Does the cubin's section of this name hold either? Every cubin has `.debug_frame`, which stays.
bool is_debug_section(std::string_view name);

/// Was the cubin or PTX built with -G, so that its line tables are a part of more?
bool is_built_for_debugger(Bytes image);

/// Those sections become empty. They keep their numbers, which other sections refer to.
std::string cubin_without_debug_data(Bytes cubin);
std::string ptx_without_debug_data(std::string_view text);
/// Code from -G stays unoptimised.
std::string options_without_debug_data(std::string_view options);

}  // namespace fatbin

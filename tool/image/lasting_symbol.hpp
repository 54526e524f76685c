// Names that are the same in another build of the same source.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace fatbin {

/// The symbol without what changes from one module or build to the next: the hashes that nvcc
/// gives to internal names, and the architectures in the namespaces of CUB and Thrust.
std::string lasting_symbol(std::string_view marked);

/// Nothing for a name that the compiler has made up, which depends on what else the module has.
std::optional<std::uint64_t> lasting_hash(std::string_view name);

}  // namespace fatbin

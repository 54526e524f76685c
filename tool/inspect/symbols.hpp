// What a mangled name tells without a demangler, which gives up on the longest ones.
#pragma once

#include <string>
#include <string_view>

namespace fatbin {

/// The template that a kernel is an instance of, such as `cutlass::Kernel`; empty if it is none.
std::string family_of(std::string_view symbol);

/// The symbol without what changes from one module or build to the next: the hashes that nvcc
/// gives to internal names, and the architectures in the namespaces of CUB and Thrust.
std::string lasting_symbol(std::string_view marked);

/// The demangled name, or failing that at least its family, cut to about `length` bytes.
std::string short_name(const std::string& symbol, std::size_t length);

}  // namespace fatbin

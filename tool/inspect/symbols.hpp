// What a mangled name tells without a demangler, which gives up on the longest ones.
#pragma once

#include <string>
#include <string_view>

#include "image/lasting_symbol.hpp"

namespace fatbin {

/// The template that a kernel is an instance of, such as `cutlass::Kernel`; empty if it is none.
std::string family_of(std::string_view symbol);

/// The demangled name, or failing that at least its family, cut to about `length` bytes.
std::string short_name(const std::string& symbol, std::size_t length);

}  // namespace fatbin

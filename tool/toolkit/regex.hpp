// For short matches in what programs print and users write. A long one could overflow the stack.
#pragma once

#include "support/text.hpp"

namespace fatbin {

/// Of each match, its first group if the pattern has one.
Strings find_all(const std::string& text, const char* pattern);
/// The first of those, or nothing.
std::string find_first(const std::string& text, const char* pattern);
std::string substitute(const std::string& text, const char* pattern, const char* replacement);

}  // namespace fatbin

// The ways in which NVIDIA's tools and shells cut text into words.
#pragma once

#include <string_view>

#include "support/text.hpp"

namespace fatbin {

/// The words of an options file.
Strings split_options_file(std::string_view text);
/// Splits at commas outside double quotes, and removes the quotes.
Strings split_quoted_list(std::string_view text);
/// Follows a shell's quotes and backslashes, and expands nothing.
Strings split_command_line(std::string_view text);
/// Keeps an escaped semicolon within its item. Unlike CMake, it gives brackets no meaning.
Strings split_cmake_list(std::string_view text, bool keep_empty = false);

}  // namespace fatbin

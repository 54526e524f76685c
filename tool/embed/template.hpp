#pragma once

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>

#include "support/bytes.hpp"

namespace fatbin {

/// The content of a file in templates/ or runtime/, which the build puts into the program.
std::string_view template_text(std::string_view file_name);

using TemplateValues = std::initializer_list<std::pair<std::string_view, std::string>>;

/// Replaces each `@KEY@`, in the order given.
std::string render(std::string_view file_name, TemplateValues values);

using TextSink = std::function<void(std::string_view)>;

enum class DataSyntax : std::uint8_t { c_words, assembler_words, llvm_string };

/// Writes `text` with `data`, whose size is a multiple of 8, in place of `@DATA@`. The text of the
/// data is made in small blocks, so memory stays flat.
void write_with_data(std::string_view text, const Rope& data, DataSyntax syntax,
                     const TextSink& sink);

}  // namespace fatbin

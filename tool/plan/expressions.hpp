// CMake's lists and generator expressions, as text.
#pragma once

#include "support/text.hpp"

namespace fatbin::plan {

/// Each generator expression is one item, though it may hold a list itself.
Strings whole_items(std::string_view list);
/// A list that keeps the semicolons within its items.
std::string list_of(const Strings& items);

/// Decides the conditions on the language and its compiler as CMake would for CUDA code and the
/// compiler `id`. CMake itself can do that only where that language is enabled, with that compiler.
std::string decide_for_cuda(std::string_view text, std::string_view id);
bool depends_on_language(std::string_view text);

/// An expression that evaluates the property `_FATBIN_<key>`. Users' text stays out of the
/// expression itself, where a comma or a bracket would be syntax.
std::string refer(const std::string& target, std::string_view key);

/// As `string(MAKE_C_IDENTIFIER)`.
std::string identifier_for(std::string_view text);
/// Throws if `paths` has an expression other than `$<CONFIG>`.
void refuse_expressions(std::string_view keyword, std::string_view paths);

}  // namespace fatbin::plan

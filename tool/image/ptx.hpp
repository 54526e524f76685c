#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "image/arch.hpp"
#include "image/image_symbols.hpp"
#include "support/text.hpp"

namespace fatbin {

/// The first `.version X.Y`, even inside a comment, as fatbinary takes it.
std::optional<Version> ptx_version(std::string_view text);
std::optional<Arch> ptx_target(std::string_view text);
Strings ptx_kernels(std::string_view text);
ImageSymbols ptx_symbols(std::string_view text);
/// The first of OptiX's functions that it calls, or nothing.
std::string ptx_optix_call(std::string_view text);

/// Throws if the text, up to any NUL, is cut off or lacks `.version` or `.target`. A cut between
/// two definitions leaves valid PTX, and goes unseen.
void verify_ptx(std::string_view text);

/// Drops comments and repeated blanks exactly as fatbinary 13 does.
std::string compact_ptx(std::string_view text);

/// PTX as an editor saved it, in a form that ptxas and the driver accept: clean_text(), and octal
/// escapes for bytes beyond ASCII, which they refuse even in comments. Lines keep their numbers.
std::string assemblable_ptx(std::string_view text);

}  // namespace fatbin

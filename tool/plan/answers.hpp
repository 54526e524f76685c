// What a CMake function must know before it returns. Each of these sets the variable `answer`.
#pragma once

#include "plan/context.hpp"

namespace fatbin::plan {

/// The architectures of an add_fatbin, or nothing if they are not known before the end of the
/// folder.
void answer_architectures(Context& context, const Record& call);
/// The files of its variants.
void answer_variants(Context& context, const Record& call);
void answer_supported_architectures(Context& context, const Record& call);
/// The options of `fatbin shrink`, for shrink_fatbins and add_shrunk_library.
void answer_shrinking(Context& context, const Record& call);
/// The options of `fatbin check`, for add_fatbin_test.
void answer_test(Context& context, const Record& call);

}  // namespace fatbin::plan

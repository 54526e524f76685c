// The options of a fatbin that clang compiles. They are clang's own, or nvcc's.
#pragma once

#include <vector>

#include "steps/nvcc_options.hpp"

namespace fatbin {

/// Those of clang's options that concern later stages get nvcc's spelling. The others that nvcc
/// lacks, and every `-O`, `-g` and `-W`, are of the use `front_end_of_clang`.
std::vector<NvccOption> parse_clang_options(const Strings& words);

/// In nvcc's spelling, what clang's driver would tell ptxas because of `-O` and `-g`. Without a
/// level, clang optimises nothing where it is the CUDA language, and Fatbin gives it `-O3`
/// elsewhere.
Strings implied_by_clang(const std::vector<NvccOption>& options, bool is_language,
                         const Strings& ptxas_options);

}  // namespace fatbin

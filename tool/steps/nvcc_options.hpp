// Cuts an nvcc command line into options. nvcc itself says which stage gets which; see
// later_stages.hpp. An option that is unknown here goes to nvcc as it is.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "support/text.hpp"

namespace fatbin {

struct NvccOption {
  enum class Use : std::uint8_t {
    /// Any stage may act on it, and NVRTC may know it too.
    any_stage,
    /// No stage after the front end acts on it.
    front_end,
    /// As those two, but there is nothing for NVRTC to do.
    any_stage_of_nvcc,
    front_end_of_nvcc,
    /// It is for clang as it stands; see clang_options.hpp.
    front_end_of_clang,
    /// It chooses GPUs.
    gpus,
    /// It chooses the kind or the place of the result.
    result,
  };

  /// The short name of a known option; otherwise the word itself.
  std::string name;
  std::string value;
  Use use;
  /// As the user wrote it.
  Strings words;
  bool is_known = true;
};

std::vector<NvccOption> parse_nvcc_options(const Strings& words);

}  // namespace fatbin

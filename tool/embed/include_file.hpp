#pragma once

#include "embed/template.hpp"

namespace fatbin {

struct IncludeFileStyle {
  bool relocatable;
  bool linked;
  bool use_assembler;
};

/// The file of `--embedded-fatbin`, which nvcc's host stubs include.
void write_include_file(const Rope& fatbin, IncludeFileStyle style, const TextSink& sink);

}  // namespace fatbin

// Rewrites one kind of file around the containers that it holds.
#pragma once

#include "shrink/storing.hpp"
#include "support/text.hpp"

namespace fatbin {

struct Rewritten {
  Rope content;
  /// The bytes of the containers that could not be shown to be safe to change.
  std::uint64_t untouched = 0;
  /// What the user should know about the result.
  Strings notes = {};
  /// Its loader looks for the decoder at the path that the plan gave.
  bool needs_decoder = false;
};

Rewritten shrink_elf_object(const Blob& file, const std::vector<Container>& containers,
                            const Plan& plan);
Rewritten shrink_linked_elf(const Blob& file, const std::vector<Container>& containers,
                            const Plan& plan);
Rewritten shrink_coff_object(const Blob& file, const std::vector<Container>& containers,
                             const Plan& plan);
Rewritten shrink_pe(const Blob& file, const std::vector<Container>& containers, const Plan& plan);

}  // namespace fatbin

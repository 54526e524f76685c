// Rewrites one kind of file around the containers that it holds.
#pragma once

#include "object/edited_file.hpp"
#include "rewrite/storing.hpp"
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
/// `edited` has the changes that are made already, outside these containers' sections.
Rewritten shrink_linked_elf(const Blob& file, const std::vector<Container>& containers,
                            const Plan& plan, const EditedFile& edited);
Rewritten shrink_coff_object(const Blob& file, const std::vector<Container>& containers,
                             const Plan& plan);
Rewritten shrink_pe(const Blob& file, const std::vector<Container>& containers, const Plan& plan);

}  // namespace fatbin

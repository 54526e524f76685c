// What has become of each kernel between two builds.
#pragma once

#include "image/facts.hpp"
#include "inspect/totals.hpp"

namespace fatbin {

struct Change {
  Total before;
  Total after;

  /// `measure` is the member that decides between growing and shrinking.
  [[nodiscard]] std::string_view word(std::uint64_t Total::* measure) const;
};

/// A kernel or function has other instructions, or a variable another value, in one kind of image.
/// Of several copies that have changed, the largest value of each resource counts.
struct CodeChange {
  std::string symbol;
  bool is_kernel;
  /// They differ where the new build serves the GPUs of `old_slot` from another one.
  Slot old_slot;
  Slot slot;
  std::optional<Resources> before;
  std::optional<Resources> after;

  /// Where a cubin cannot tell spills, its stack counts.
  [[nodiscard]] bool spills_more() const;
  [[nodiscard]] bool has_more_registers() const;
};

struct History {
  /// The kernels that came, went or changed their size, the largest change first.
  std::vector<std::pair<std::string, Change>> sizes;
  /// Those that spill more come first, and then those with more registers.
  std::vector<CodeChange> code;
  /// Each kernel with the GPUs that no longer get it, or now get a stub, from one of its modules.
  std::vector<std::pair<std::string, std::vector<std::uint32_t>>> lost;
};

/// Each side counts as a whole, so code that moves to another file or member has not changed. The
/// memory grows with the number of different kernels, and not with the images.
History history_of(std::span<const ListedFile> old_files, std::span<const ListedFile> new_files);

}  // namespace fatbin

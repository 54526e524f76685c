// `fatbin diff`: two builds compared, for a terminal, a script or a pull request.
#pragma once

#include "inspect/history.hpp"

namespace fatbin {

/// The words of --fail-on.
inline constexpr std::string_view kinds_of_change = "lost spills registers code";

class Diff {
 public:
  Diff(std::span<const ListedFile> old_files, std::span<const ListedFile> new_files);

  /// How many kernels have changed in this way.
  [[nodiscard]] std::size_t count_of(std::string_view kind) const;
  /// Such as `2 kernels spill more`.
  [[nodiscard]] std::string describe(std::string_view kind) const;

  /// `top` is the most rows in a table.
  [[nodiscard]] std::string as_text(std::size_t top) const;
  [[nodiscard]] std::string as_markdown(std::size_t top) const;
  [[nodiscard]] std::string as_json() const;

 private:
  std::string headings_;
  std::map<Slot, Change> slots_;
  Change all_;
  History history_;
};

}  // namespace fatbin

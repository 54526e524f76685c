#pragma once

#include <string>
#include <vector>

#include "support/text.hpp"

namespace fatbin {

/// What has become of one file or wheel.
struct Outcome {
  std::string path;
  std::uint64_t size_before = 0;
  std::uint64_t size_after = 0;
  /// Bytes that were freed, but are still in the file as zeros.
  std::uint64_t zeroed = 0;
  std::uint64_t untouched = 0;
  bool changed = false;
  /// Why files or members that were only found, not named, stay as they are.
  Strings unreadable = {};
  /// Each starts with the name of its file or member.
  Strings notes = {};
  std::string error = {};
};

/// The table of before and after, with the notes that the user should see.
std::string describe_outcomes(const std::vector<Outcome>& outcomes);

}  // namespace fatbin

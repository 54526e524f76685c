#pragma once

#include <string>
#include <vector>

#include "shrink/verify.hpp"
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
  Changes changes = {};
  bool changed = false;
  /// It was a link to a file that others may use, and is now a file of its own.
  bool replaced_link = false;
  /// Why files or members that were only found, not named, stay as they are.
  Strings unreadable = {};
  Strings notes = {};
  std::string error = {};
};

/// The table of before and after, with the notes that the user should see.
std::string describe_outcomes(const std::vector<Outcome>& outcomes, const ShrinkOptions& options);
/// Warnings: what could not be read, and modules that the listed GPUs cannot run.
Strings doubts_about(const std::vector<Outcome>& outcomes);

}  // namespace fatbin

// What the build steps share: running a program, and handing over its result.
#pragma once

#include <memory>
#include <string>

#include "support/file.hpp"
#include "support/text.hpp"

namespace fatbin {

/// While it exists, another build of the same file waits.
class StepOutput {
 public:
  /// With `keep_unchanged`, a file with the same content stays untouched, so that Ninja skips what
  /// depends on it.
  explicit StepOutput(std::string path, bool keep_unchanged = false);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Where a program can write. The name is fixed, since tools record it in debug information.
  [[nodiscard]] TemporaryPath scratch(std::string_view suffix = ".new") const;
  /// Refuses an image that is not whole, since NVIDIA's tools do not notice a failed write.
  void commit(const Blob& content) const;

 private:
  std::string path_;
  bool keep_unchanged_;
  std::shared_ptr<void> lock_;
  std::shared_ptr<TemporaryPath> lock_name_;
};

/// The program's exit status. Throws if it cannot start.
int status_of(const Strings& command);
/// Throws if the program fails. Its diagnostics appear as it writes them.
void run_program(const Strings& command);

/// A run of a program whose messages the step must read.
struct Transcript {
  Strings command;
  int status;
  std::string text;

  static Transcript of(const Strings& command);

  /// Prints the messages, and throws if the program failed.
  void pass_on(std::string_view advice = "") const;
};

}  // namespace fatbin

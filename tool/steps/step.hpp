// How a build step hands over its result.
#pragma once

#include <memory>
#include <string>

#include "support/file.hpp"
#include "support/process.hpp"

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

}  // namespace fatbin

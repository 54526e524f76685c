#pragma once

#include <functional>
#include <string>

namespace fatbin {

/// A file or folder that is removed at the end of the scope, or when the program is interrupted.
class TemporaryPath {
 public:
  explicit TemporaryPath(std::string path);
  /// Picks an unused name in `folder`, for `create` to make. That throws std::system_error, with
  /// the code file_exists if the name is taken.
  TemporaryPath(const std::string& folder, const std::function<void(const std::string&)>& create);
  TemporaryPath(const TemporaryPath&) = delete;
  TemporaryPath& operator=(const TemporaryPath&) = delete;
  ~TemporaryPath();

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

/// A new folder in the system's place for them.
TemporaryPath temporary_folder();

/// For a process that is about to end: threads that go on to make or remove a temporary block.
void remove_temporaries();

}  // namespace fatbin

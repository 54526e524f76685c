#pragma once

#include <functional>
#include <memory>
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
  /// Tells other runs that the temporaries in the folder are in use.
  std::shared_ptr<void> folder_lock_;
};

/// A new folder in the system's place for them.
TemporaryPath temporary_folder();

/// Is it a name that TemporaryPath picks?
bool is_temporary_name(std::string_view name);
/// Removes the temporaries of runs that were killed, unless some run is at work in that folder.
void remove_leftovers(const std::string& folder);

/// For a process that is about to end: threads that go on to make or remove a temporary block.
void remove_temporaries();

}  // namespace fatbin

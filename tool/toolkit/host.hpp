// All that the planner may learn beyond its request. A unit test puts a fake in its place.
#pragma once

#include <memory>

#include "support/bytes.hpp"
#include "support/process.hpp"

namespace fatbin {

class Host {
 public:
  virtual ~Host() = default;

  [[nodiscard]] virtual bool exists(const std::string& path) const = 0;
  /// Nothing unless it is a regular file.
  [[nodiscard]] virtual std::optional<Blob> read(const std::string& path) const = 0;
  [[nodiscard]] virtual Strings names_in(const std::string& folder) const = 0;
  [[nodiscard]] virtual std::string real_path(const std::string& path) const = 0;
  /// Empty unless it is a symbolic link.
  [[nodiscard]] virtual std::string link_target(const std::string& path) const = 0;
  [[nodiscard]] virtual std::string variable(const char* name) const = 0;
  /// A success is remembered for as long as the file `identity` stays the same, if there is one.
  virtual Transcript ask(const Strings& command, const std::string& identity) = 0;
  /// The value that came with `key` for the first time in this build folder.
  virtual std::string first_value(const std::string& key, const std::string& value) = 0;

  /// What the command prints. Throws if it fails.
  std::string answer_to(const Strings& command, const std::string& identity = "");
  /// Empty if there is none.
  [[nodiscard]] std::string program_on_path(const std::string& name) const;
};

/// It keeps what it remembers in `folder`.
std::unique_ptr<Host> this_host(const std::string& folder);

std::string parent_of(const std::string& path);
std::string file_name_of(const std::string& path);
std::string stem_of(const std::string& path);
/// With its dot.
std::string extension_of(const std::string& path);
bool is_absolute(const std::string& path);
std::string absolute_in(const std::string& folder, const std::string& path);

}  // namespace fatbin

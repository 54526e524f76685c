// The targets that a fatbin links.
#pragma once

#include "plan/request.hpp"

namespace fatbin::plan {

bool is_fatbin(const Record* target);
bool is_device_library(const Record* target);
/// That of an add_fatbin target, which may be an imported one. Empty for any other.
std::string file_of_fatbin(const Record& target);

/// One way in which a walk has come to an item.
struct Link {
  enum class Use : std::uint8_t { all, compile, link };

  std::string name;
  /// Null if the item is no target.
  const Record* target = nullptr;
  Use use = Use::all;
  /// An expression that says if the link exists. Empty if it always does.
  std::string condition = {};

  [[nodiscard]] bool leads_to_fatbin() const;
  /// It may hold code from `nvcc -dc`.
  [[nodiscard]] bool leads_to_archive() const;
  [[nodiscard]] bool leads_to_device_runtime() const;
  [[nodiscard]] bool brings_usage() const { return target != nullptr && use != Use::link; }
};

class Graph {
 public:
  /// An imported target that only its folder sees stays as it was in `of_folder`.
  Graph(const Request& latest, const Request& of_folder, const Memory& memory)
      : latest_(&latest), of_folder_(&of_folder), memory_(&memory) {}

  /// Null if there is none. It looks behind an alias.
  [[nodiscard]] const Record* find(const std::string& name) const;
  /// In CMake's order, starting with `root`. Of `for_compiling`, only usage requirements count.
  [[nodiscard]] std::vector<Link> walk(const std::string& root, const std::string& for_compiling,
                                       bool behind_fatbins) const;
  /// Does building `start` wait for `goal`, as far as properties tell?
  [[nodiscard]] bool reaches(const std::string& start, const std::string& goal) const;
  /// The targets that may have to run before the headers of `target` exist.
  [[nodiscard]] Strings header_makers(const Record& target) const;

 private:
  const Request* latest_;
  const Request* of_folder_;
  const Memory* memory_;
};

}  // namespace fatbin::plan

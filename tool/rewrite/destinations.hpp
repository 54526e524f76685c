// Which files a command shrinks, and where each result goes.
#pragma once

#include <filesystem>
#include <list>
#include <vector>

#include "support/temporary.hpp"
#include "support/text.hpp"

namespace fatbin {

struct ShrinkItem {
  std::string input;
  /// Empty in a dry run.
  std::string output;
  /// The user named it, so it is an error if it cannot hold device code.
  bool named;
};

class Destinations {
 public:
  enum class Form : std::uint8_t { dry_run, in_place, copy };

  /// With Form::copy, a folder's other content is copied now, into a folder that commit() renames.
  Destinations(const Strings& paths, Form form, const std::string& output);
  Destinations(const Destinations&) = delete;
  Destinations& operator=(const Destinations&) = delete;
  ~Destinations();

  /// Each group is the names of one file, which stay hard links to one file.
  [[nodiscard]] std::vector<std::vector<ShrinkItem>> groups() const;
  /// Lets commit() give each result the time at which its input was last changed.
  void keep_times();
  void commit();

 private:
  void add_folder(const std::string& folder, const std::string& output);
  std::string stage(const std::string& folder, const std::string& output);
  void drop_links_to_other_items();

  Form form_;
  std::vector<ShrinkItem> items_;
  std::list<TemporaryPath> staged_;
  Strings final_names_;
  /// It was made for the results, and goes again if it gets none.
  std::string new_folder_;
  std::vector<std::pair<std::string, std::filesystem::file_time_type>> times_;
};

}  // namespace fatbin

// The file `RECORD`, which lists the files of a Python package with their hashes and sizes.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "support/file.hpp"

namespace fatbin {

/// The hash and the size, as RECORD has them after a name.
std::string record_fields(Bytes content);
/// RECORD with other fields after the names that `fields` has. Throws if one of them is missing.
std::string update_record(std::string_view record,
                          const std::map<std::string, std::string>& fields);
std::string with_record_line(std::string record, const std::string& name,
                             const std::string& fields);

/// Keeps the RECORD of installed packages true while their files are replaced.
class InstalledRecords {
 public:
  /// Finds the RECORDs that list any of `paths`, and waits until no other run is changing them.
  explicit InstalledRecords(const Strings& paths);

  /// Writes them with the fields of `new_content(path)`. Call it before the files are replaced: if
  /// the run is killed in between, the next makes the same files again.
  void update(const std::function<Blob(const std::string&)>& new_content) const;

 private:
  /// For each RECORD, its names for the paths.
  std::map<std::string, std::map<std::string, std::string>> listings_;
  std::vector<std::shared_ptr<void>> locks_;
};

}  // namespace fatbin

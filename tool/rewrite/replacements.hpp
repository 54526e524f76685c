// The results of a run wait here, so that either all files are replaced or none.
#pragma once

#include <list>
#include <mutex>

#include "support/file.hpp"

namespace fatbin {

/// Differs once a file has been replaced or written to.
std::string stamp_of(const std::string& path);

struct Replacement {
  /// Written and closed.
  std::unique_ptr<OutputFile> result;
  /// The first is that of `result`. The others become hard links to it.
  Strings names;
  /// That of the file under those names when it was read. Empty if they are new names.
  std::string stamp;
};

class Replacements {
 public:
  /// May be called from several threads.
  void add(Replacement replacement);
  /// Throws, with nothing changed, if someone else has replaced one of the files meanwhile.
  void commit();

 private:
  std::mutex mutex_;
  std::list<Replacement> waiting_;
};

}  // namespace fatbin

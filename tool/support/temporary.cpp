#include "support/temporary.hpp"

#include <mutex>
#include <set>
#include <system_error>

#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

struct LiveTemporaries {
  std::mutex mutex;
  std::set<const TemporaryPath*> paths;
  std::uint64_t names_tried = 0;
};

/// Never destroyed, since a signal may come while the program exits.
LiveTemporaries& live_temporaries() {
  static auto* const live = new LiveTemporaries;
  return *live;
}

void remove_quietly(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(to_path(path), ignored);
}

}  // namespace

TemporaryPath::TemporaryPath(std::string path) : path_(std::move(path)) {
  const std::scoped_lock lock(live_temporaries().mutex);
  live_temporaries().paths.insert(this);
}

TemporaryPath::TemporaryPath(const std::string& folder,
                             const std::function<void(const std::string&)>& create) {
  LiveTemporaries& live = live_temporaries();
  // Held throughout, so that no file appears after an interruption has removed the others.
  const std::scoped_lock lock(live.mutex);
  while (true) {
    path_ = from_path(to_path(folder) /
                      formatted("fatbin-{}-{}.tmp", process_id(), live.names_tried++));
    try {
      create(path_);
      break;
    } catch (const std::system_error& failure) {
      if (failure.code() != std::errc::file_exists) {
        throw;
      }
    }
  }
  live.paths.insert(this);
}

TemporaryPath::~TemporaryPath() {
  remove_quietly(path_);
  const std::scoped_lock lock(live_temporaries().mutex);
  live_temporaries().paths.erase(this);
}

TemporaryPath temporary_folder() {
  try {
    return {from_path(std::filesystem::temp_directory_path()), [](const std::string& path) {
              if (!std::filesystem::create_directory(to_path(path))) {
                throw std::system_error(std::make_error_code(std::errc::file_exists));
              }
              std::filesystem::permissions(to_path(path), std::filesystem::perms::owner_all);
            }};
  } catch (const std::system_error& failure) {
    throw Error("cannot create a temporary folder: {}; set {} to a folder that can be written",
                failure.code().message(), on_windows ? "TMP" : "TMPDIR");
  }
}

void remove_temporaries() {
  live_temporaries().mutex.lock();
  for (const TemporaryPath* temporary : live_temporaries().paths) {
    remove_quietly(temporary->path());
  }
}

}  // namespace fatbin

#include "support/temporary.hpp"

#include <map>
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
  std::map<std::string, std::weak_ptr<void>> folder_locks;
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
  folder_lock_ = live.folder_locks[folder].lock();
  if (!folder_lock_) {
    live.folder_locks[folder] = folder_lock_ = lock_folder(folder, FolderLock::share);
  }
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

bool is_temporary_name(std::string_view name) {
  return consume(name, "fatbin-") && consume_number(name) && consume(name, "-") &&
         consume_number(name) && name == ".tmp";
}

void remove_leftovers(const std::string& folder) {
  // The names come first: a run that starts later may have failed to get its share of the lock.
  Strings leftovers;
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(to_path(folder), unreadable)) {
    if (is_temporary_name(from_path(entry.path().filename()))) {
      leftovers.push_back(from_path(entry.path()));
    }
  }
  if (!leftovers.empty() && lock_folder(folder, FolderLock::try_alone)) {
    std::ranges::for_each(leftovers, remove_quietly);
  }
}

void remove_temporaries() {
  live_temporaries().mutex.lock();
  for (const TemporaryPath* temporary : live_temporaries().paths) {
    remove_quietly(temporary->path());
  }
}

}  // namespace fatbin

#include "rewrite/replacements.hpp"

#include "package/record.hpp"
#include "support/error.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// Another run with the same options leaves the same result, and that is no loss.
void require_unchanged(const Replacement& replacement) {
  for (const std::string& name : replacement.stamp.empty() ? Strings() : replacement.names) {
    if (stamp_of(name) != replacement.stamp &&
        read_file(name).bytes() != replacement.result->read_back().bytes()) {
      throw Error(
          "{} was replaced while it was being shrunk, and stays as it is now; run the "
          "command again",
          name);
    }
  }
}

/// Makes `name` another name of `file` in one step, or else a copy of it.
void replace_by_hard_link(const std::string& file, const std::string& name) {
  try {
    const TemporaryPath link(from_path(to_path(name).parent_path()), [&](const std::string& path) {
      std::filesystem::create_hard_link(to_path(file), to_path(path));
    });
    std::filesystem::rename(to_path(link.path()), to_path(name));
  } catch (const std::system_error&) {
    OutputFile copy(name, file);
    copy.write(Rope(read_file(file)));
    copy.commit();
  }
}

}  // namespace

std::string stamp_of(const std::string& path) {
  std::error_code gone;
  return formatted(
      "{} {} {}", file_identity(path), std::filesystem::file_size(to_path(path), gone),
      static_cast<std::int64_t>(
          std::filesystem::last_write_time(to_path(path), gone).time_since_epoch().count()));
}

void Replacements::add(Replacement replacement) {
  const std::scoped_lock lock(mutex_);
  waiting_.push_back(std::move(replacement));
}

void Replacements::commit() {
  Strings names;
  std::map<std::string, OutputFile*> results;
  for (const Replacement& replacement : waiting_) {
    for (const std::string& name : replacement.names) {
      results[names.emplace_back(name)] = replacement.result.get();
    }
  }
  const InstalledRecords records(names);
  std::ranges::for_each(waiting_, require_unchanged);
  records.update([&](const std::string& name) { return results.at(name)->read_back(); });
  for (const Replacement& replacement : waiting_) {
    // Hashing a large package takes seconds, so look again at the last moment.
    require_unchanged(replacement);
    replacement.result->commit();
    for (const std::string& name : std::span(replacement.names).subspan(1)) {
      replace_by_hard_link(replacement.names.front(), name);
    }
  }
  waiting_.clear();
}

}  // namespace fatbin

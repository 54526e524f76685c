#include "shrink/batch.hpp"

#include <atomic>
#include <numeric>

#include "container/input.hpp"
#include "package/wheel.hpp"
#include "shrink/progress.hpp"
#include "shrink/shrink.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

using Advance = std::function<void(std::uint64_t)>;

bool is_readable(const Blob& file) {
  try {
    read_any(file, Search::everywhere);
    return true;
  } catch (const Error&) {
    return false;
  }
}

class Batch {
 public:
  Batch(const ShrinkOptions& options, Replacements& replacements)
      : options_(options),
        replacements_(replacements),
        unused_skips_(options.skipped.begin(), options.skipped.end()) {}

  /// The items are the names of one file.
  void shrink_group(const std::vector<ShrinkItem>& items, Outcome& outcome,
                    const Advance& advance) {
    const ShrinkItem& item = items.front();
    const std::string stamp = stamp_of(item.input);
    const Blob file = read_file(item.input);
    const bool wheel = is_wheel(item.input, file.bytes());
    const Rope result = about(item.input, [&] {
      const auto is_skipped = [&](const ShrinkItem& one) { return skips(one.input); };
      return std::ranges::count_if(items, is_skipped) != 0 ? Rope(file)
             : wheel                                       ? shrink_wheel(file, outcome, advance)
                     : shrink_one(file, {item.input, item.named}, outcome);
    });
    outcome.size_before = file.size();
    outcome.size_after = result.size();
    outcome.changed = !result.equals(file.bytes());
    const bool is_copy = !item.output.empty() && item.output != item.input;
    if (!outcome.changed && !is_copy) {
      return;
    }

    // A dry run verifies too, so that its figures are those of a real one.
    const std::unique_ptr<TemporaryPath> scratch(
        item.output.empty() ? new TemporaryPath(temporary_folder()) : nullptr);
    auto output = std::make_unique<OutputFile>(scratch ? scratch->path() + "/result" : item.output,
                                               item.input);
    output->write(result);
    output->close();
    if (outcome.changed && !wheel) {
      const std::uint64_t freed =
          about(item.input, [&] { return verify_shrunk(file, output->read_back(), options_); });
      outcome.zeroed = freed - std::min(freed, file.size() - std::min(file.size(), result.size()));
    }
    Strings names;
    for (const ShrinkItem& one : items) {
      names.push_back(one.output);
      if (one.output == one.input && std::filesystem::is_symlink(to_path(one.input))) {
        outcome.notes.push_back(one.input +
                                ": this link is now a file, and what it led to is unchanged");
      }
    }
    if (!scratch) {
      replacements_.add({std::move(output), names, is_copy ? "" : stamp});
    }
  }

  void require_skips_used() const {
    if (!unused_skips_.empty()) {
      throw Error("--skip {} names no file that can hold device code", *unused_skips_.begin());
    }
  }

 private:
  bool skips(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::count_if(options_.skipped, [&](const std::string& name) {
             const bool matches = ("/" + path).ends_with("/" + name);
             unused_skips_.erase(matches ? name : "");
             return matches;
           }) != 0;
  }

  Rope shrink_one(const Blob& file, const Subject& subject, Outcome& outcome) {
    try {
      const Rewritten result = shrink_file(file, subject, options_);
      const std::scoped_lock lock(mutex_);
      outcome.untouched += result.untouched;
      for (const std::string& note : result.notes) {
        outcome.notes.push_back(formatted("{}: {}", subject.path, note));
      }
      return result.content;
    } catch (const Error& error) {
      // A folder or a wheel may have files that only start like ours, or are for other machines.
      if (subject.named || is_readable(file)) {
        throw;
      }
      const std::scoped_lock lock(mutex_);
      outcome.unreadable.push_back(formatted("{} stays as it is: {}", subject.path, error.what()));
      return Rope(file);
    }
  }

  Rope shrink_wheel(const Blob& file, Outcome& outcome, const Advance& advance) {
    Wheel wheel(file);
    std::atomic<bool> has_changed = false;
    wheel.for_each_member([&](std::size_t index, const Blob& member) {
      const std::string path = outcome.path + "/" + wheel.members()[index].name;
      const Rope result = member.size() == 0 || skips(path)
                              ? Rope(member)
                              : shrink_one(member, {path, false}, outcome);
      if (!result.equals(member.bytes())) {
        const TemporaryPath written(wheel.scratch(index, "shrunk"));
        write_file(written.path(), result);
        const Blob shrunk = read_file(written.path());
        verify_shrunk(member, shrunk, options_);
        wheel.replace(index, shrunk.bytes());
        has_changed = true;
      }
      advance(wheel.members()[index].compressed_size);
    });
    std::ranges::sort(outcome.notes);
    const Blob result = has_changed ? wheel.finish() : file;
    // Deflate can take back what compression has gained. What was pruned is gone once installed.
    const bool only_compresses = options_.gpus.empty() && !options_.driver;
    return Rope(only_compresses && result.size() >= file.size() ? file : result);
  }

  const ShrinkOptions& options_;
  Replacements& replacements_;
  std::mutex mutex_;
  std::set<std::string> unused_skips_;
};

}  // namespace

std::vector<Outcome> shrink_all(const Destinations& destinations, const ShrinkOptions& options,
                                Replacements& replacements) {
  const std::vector<std::vector<ShrinkItem>> groups = destinations.groups();
  std::vector<std::uint64_t> sizes;
  for (const std::vector<ShrinkItem>& group : groups) {
    std::error_code missing;
    const std::uint64_t size = std::filesystem::file_size(to_path(group.front().input), missing);
    sizes.push_back(missing ? 0 : size);
  }
  ProgressBar bar(std::reduce(sizes.begin(), sizes.end()));
  Batch batch(options, replacements);
  std::vector<Outcome> outcomes(groups.size());
  parallel_for(sizes, [&](std::size_t index) {
    Outcome& outcome = outcomes[index];
    outcome.path = groups[index].front().input;
    std::atomic<std::uint64_t> shown = 0;
    try {
      batch.shrink_group(groups[index], outcome, [&](std::uint64_t amount) {
        shown += amount;
        bar.advance(amount);
      });
    } catch (const Error& error) {
      outcome.error = error.what();
    }
    bar.advance(sizes[index] - std::min<std::uint64_t>(shown, sizes[index]));
  });
  if (std::ranges::all_of(outcomes, &std::string::empty, &Outcome::error)) {
    batch.require_skips_used();
  }
  return outcomes;
}

}  // namespace fatbin

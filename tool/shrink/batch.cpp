#include "shrink/batch.hpp"

#include <atomic>
#include <numeric>

#include "container/input.hpp"
#include "package/wheel.hpp"
#include "shrink/progress.hpp"
#include "shrink/shrink.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

bool is_readable(const Blob& file) {
  try {
    read_any(file, Search::everywhere);
    return true;
  } catch (const Error&) {
    return false;
  }
}

/// A folder or a wheel may have files that only start like ours, or that are for other machines.
Rewritten shrink_found_file(const Blob& file, const ShrinkOptions& options, const std::string& name,
                            Outcome& outcome) {
  try {
    return shrink_file(file, options);
  } catch (const Error& error) {
    if (is_readable(file)) {
      throw;
    }
    outcome.unreadable.push_back(formatted("{} stays as it is: {}", printable(name), error.what()));
    return {Rope(file)};
  }
}

void add_changes(Outcome& outcome, const Changes& changes, std::uint64_t bytes_saved) {
  const std::uint64_t freed = changes.code_before - changes.code_after;
  outcome.changed = true;
  outcome.changes += changes;
  outcome.zeroed += freed - std::min(freed, bytes_saved);
}

Rope shrink_wheel(const Blob& file, const ShrinkOptions& options, Outcome& outcome,
                  const std::function<void(std::uint64_t)>& advance) {
  Wheel wheel(file);
  std::mutex mutex;
  wheel.for_each_member([&](std::size_t index, const Blob& member) {
    if (member.size() != 0) {
      Outcome own;
      const Rewritten result =
          shrink_found_file(member, options, outcome.path + "/" + wheel.members()[index].name, own);
      if (!result.content.equals(member.bytes())) {
        const TemporaryPath written(wheel.scratch(index, "shrunk"));
        write_file(written.path(), result.content);
        const Blob shrunk = read_file(written.path());
        own.changes = verify_file(member, shrunk, options);
        own.changed = true;
        wheel.replace(index, shrunk.bytes());
      }
      const std::scoped_lock lock(mutex);
      outcome.untouched += result.untouched;
      outcome.changed |= own.changed;
      outcome.changes += own.changes;
      extend(outcome.unreadable, own.unreadable);
      extend(outcome.notes, result.notes);
    }
    advance(wheel.members()[index].compressed_size);
  });
  const Blob result = outcome.changed ? wheel.finish() : file;
  // Deflate can take back what little a member has gained.
  outcome.changed = result.size() < file.size();
  return Rope(outcome.changed ? result : file);
}

void shrink_item(const ShrinkItem& item, const ShrinkOptions& options, Outcome& outcome,
                 const std::function<void(std::uint64_t)>& advance) {
  Blob file = read_file(item.input);
  const bool is_wheel = is_zip(file.bytes()) || item.input.ends_with(".whl");
  Rewritten result = about(item.input, [&] {
    if (is_wheel) {
      return Rewritten{shrink_wheel(file, options, outcome, advance)};
    }
    return item.named ? shrink_file(file, options)
                      : shrink_found_file(file, options, item.input, outcome);
  });
  outcome.untouched += result.untouched;
  extend(outcome.notes, result.notes);
  outcome.size_before = file.size();
  outcome.size_after = result.content.size();
  const bool differs = !result.content.equals(file.bytes());
  const bool is_copy = !item.output.empty() && item.output != item.input;
  if (!differs && !is_copy) {
    return;
  }

  // A dry run verifies too, so that its figures are those of a real one.
  const std::unique_ptr<TemporaryPath> scratch(
      item.output.empty() ? new TemporaryPath(temporary_folder()) : nullptr);
  OutputFile output(scratch ? scratch->path() + "/result" : item.output, item.input);
  output.write(result.content);
  if (differs && !is_wheel) {
    const Changes changes =
        about(item.input, [&] { return verify_file(file, output.read_back(), options); });
    add_changes(outcome, changes, outcome.size_before - outcome.size_after);
  }
  outcome.replaced_link =
      item.output == item.input && std::filesystem::is_symlink(to_path(item.input));
  // Windows cannot replace a file that is mapped.
  result = {};
  file = {};
  output.commit();
}

}  // namespace

std::vector<Outcome> shrink_all(const Destinations& destinations, const ShrinkOptions& options) {
  const std::vector<std::vector<ShrinkItem>> groups = destinations.groups();
  std::vector<std::uint64_t> sizes;
  for (const std::vector<ShrinkItem>& group : groups) {
    std::error_code missing;
    const std::uint64_t size = std::filesystem::file_size(to_path(group.front().input), missing);
    sizes.push_back(missing ? 0 : size);
  }
  ProgressBar bar(std::reduce(sizes.begin(), sizes.end()));
  std::vector<Outcome> outcomes(groups.size());
  parallel_for(sizes, [&](std::size_t index) {
    const ShrinkItem& first = groups[index].front();
    Outcome& outcome = outcomes[index];
    outcome.path = first.input;
    std::atomic<std::uint64_t> shown = 0;
    try {
      shrink_item(first, options, outcome, [&](std::uint64_t amount) {
        shown += amount;
        bar.advance(amount);
      });
      for (const ShrinkItem& other : std::span(groups[index]).subspan(1)) {
        const bool stays =
            other.output.empty() || (other.output == other.input && !outcome.changed);
        if (Outcome again; !stays && !replace_by_hard_link(first.output, other.output)) {
          shrink_item(other, options, again, [](std::uint64_t) {});
        }
      }
    } catch (const Error& error) {
      outcome.error = error.what();
    }
    bar.advance(sizes[index] - std::min<std::uint64_t>(shown, sizes[index]));
  });
  return outcomes;
}

}  // namespace fatbin

#include "shrink/batch.hpp"

#include <atomic>
#include <numeric>
#include <set>

#include "container/directory.hpp"
#include "container/input.hpp"
#include "package/listing.hpp"
#include "package/wheel.hpp"
#include "rewrite/loader_image.hpp"
#include "rewrite/progress.hpp"
#include "rewrite/shared_decoder.hpp"
#include "shrink/shrink.hpp"
#include "support/error.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

/// Gets each further share of the work on one file.
using Advance = std::function<void(double)>;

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
  Batch(const ShrinkOptions& options, Replacements& replacements,
        const std::vector<std::vector<ShrinkItem>>& groups)
      : options_(options),
        replacements_(replacements),
        unused_skips_(options.skipped.begin(), options.skipped.end()) {
    for (const std::vector<ShrinkItem>& group : groups) {
      for (const ShrinkItem& item : group) {
        outputs_.insert(to_path(item.output).lexically_normal());
      }
    }
  }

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
             : wheel ? shrink_wheel(file, options_, outcome, advance)
                     : shrink_one(file, {item.input, item.named, "", advance}, options_, outcome)
                           .content;
    });
    outcome.size_before = file.size();
    outcome.size_after = result.size();
    outcome.changed = !result.equals(file.bytes());
    const bool is_copy = !item.output.empty() && item.output != item.input;
    if (!outcome.changed && !is_copy) {
      return;
    }
    if (is_copy && !wheel) {
      about(item.input, [&] { require_decoder(file, item); });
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
  /// A copy of a wheel's library would have no kernels without the decoder that it shares.
  void require_decoder(const Blob& file, const ShrinkItem& item) const {
    std::string decoder;
    try {
      decoder = shared_decoder_of(file.bytes());
    } catch (const Error&) {
      // A damaged or foreign file that has got this far is only copied.
      return;
    }
    if (!decoder.empty() && !outputs_.contains(beside(item.output, decoder)) &&
        !finds_decoder(item.output, decoder)) {
      throw Error(
          "its solid pack needs the file {}; copy that beside the output first, or shrink "
          "the whole package",
          printable(decoder));
    }
  }

  bool skips(const std::string& path) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::count_if(options_.skipped, [&](const std::string& name) {
             const bool matches = ("/" + path).ends_with("/" + name);
             unused_skips_.erase(matches ? name : "");
             return matches;
           }) != 0;
  }

  Rewritten shrink_one(const Blob& file, const Subject& subject, const ShrinkOptions& options,
                       Outcome& outcome) {
    try {
      Rewritten result = shrink_file(file, subject, options);
      const std::scoped_lock lock(mutex_);
      outcome.untouched += result.untouched;
      for (const std::string& note : result.notes) {
        outcome.notes.push_back(formatted("{}: {}", subject.path, note));
      }
      return result;
    } catch (const Error& error) {
      // A folder or a wheel may have files that only start like ours, or are for other machines.
      if (subject.named || is_readable(file)) {
        throw;
      }
      const std::scoped_lock lock(mutex_);
      outcome.unreadable.push_back(formatted("{} stays as it is: {}", subject.path, error.what()));
      return {Rope(file)};
    }
  }

  Rope shrink_wheel(const Blob& file, const ShrinkOptions& options, Outcome& outcome,
                    const Advance& advance) {
    Wheel wheel(file);
    std::vector<Blob> contents(wheel.members().size());
    std::vector<std::uint64_t> sizes(contents.size());
    const auto path_of = [&](std::size_t index) {
      return outcome.path + "/" + wheel.members()[index].name;
    };
    wheel.for_each_member(may_hold_containers, [&](std::size_t index, const Blob& member) {
      contents[index] = member.size() == 0 || skips(path_of(index)) ? Blob() : member;
      sizes[index] = contents[index].size();
    });
    const SharedDecoder decoder(wheel.members(), options.solid ? contents : std::vector<Blob>());
    const auto total = static_cast<double>(std::reduce(sizes.begin(), sizes.end()));
    std::atomic<bool> has_changed = false;
    std::atomic<bool> needs_decoder = false;
    parallel_for(sizes, [&](std::size_t index) {
      const Blob member = std::move(contents[index]);
      const std::string& name = wheel.members()[index].name;
      const Subject subject{path_of(index), false, decoder.path_from(name), [&](double share) {
                              advance(share * static_cast<double>(member.size()) / total);
                            }};
      if (member.size() == 0) {
        return;
      }
      about(printable(name), [&] {
        const Rewritten result = shrink_one(member, subject, options, outcome);
        if (!result.content.equals(member.bytes())) {
          const Blob shrunk = kept_on_disk(result.content);
          verify_shrunk(member, shrunk, options);
          wheel.replace(index, shrunk.bytes());
          has_changed = true;
          needs_decoder = needs_decoder || result.needs_decoder;
        }
      });
    });
    std::ranges::sort(outcome.notes);
    if (needs_decoder) {
      wheel.add(decoder.name(), decoder.neighbour(), own_loader::decoder());
    }
    const Blob result = has_changed ? wheel.finish() : file;
    if (options.solid && has_changed && result.size() >= file.size()) {
      ShrinkOptions ordinary = options;
      ordinary.solid = false;
      outcome = {.path = outcome.path,
                 .notes = {outcome.path + ": its fatbins stay out of a pack, since that would not "
                                          "make the wheel smaller"}};
      return shrink_wheel(file, ordinary, outcome, [](double) {});
    }
    // Deflate can take back what compression has gained. What was pruned is gone once installed.
    const bool only_compresses = options.gpus.empty() && !options.driver && !options.strip;
    return Rope(only_compresses && result.size() >= file.size() ? file : result);
  }

  const ShrinkOptions& options_;
  Replacements& replacements_;
  std::mutex mutex_;
  std::set<std::string> unused_skips_;
  std::set<std::filesystem::path> outputs_;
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
  ProgressBar bar(options.assembly != nullptr ? "Assembling" : "Shrinking",
                  std::reduce(sizes.begin(), sizes.end()));
  Batch batch(options, replacements, groups);
  std::vector<Outcome> outcomes(groups.size());
  parallel_for(sizes, [&](std::size_t index) {
    Outcome& outcome = outcomes[index];
    outcome.path = groups[index].front().input;
    std::atomic<std::uint64_t> shown = 0;
    try {
      batch.shrink_group(groups[index], outcome, [&](double share) {
        const auto amount = static_cast<std::uint64_t>(share * static_cast<double>(sizes[index]));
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

#include "inspect/rewrite.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "image/gpus.hpp"
#include "inspect/kernels.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/parallel.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

[[noreturn]] void throw_no_match(const std::vector<Container>& containers, std::string_view what) {
  std::set<std::string> present;
  for (const Container& container : containers) {
    for (const Entry& entry : container.entries) {
      present.insert(entry.describe());
    }
  }
  throw Error("no image matches {}; it has {}", what,
              present.empty() ? "none" : join(Strings(present.begin(), present.end()), ", "));
}

Arch under_current_number(Arch arch) { return {current_number(arch.sm), arch.suffix}; }

bool is_always_kept(const Entry& entry) {
  return !is_known(entry.kind()) || entry.kind() == Kind::tileir;
}

/// Only its entry says how such an image is to be read.
bool stays_wrapped(const Entry& entry) { return entry.is_opaque() && !is_foreign(entry.kind()); }

Entry repacked(const Entry& entry, std::optional<CompressMode> mode) {
  if (entry.is_opaque()) {
    return entry;
  }
  if (mode) {
    return entry.recompressed(compression_for(*mode));
  }
  if (const auto& shared = entry.shared()) {
    return entry.recompressed(
        compression_for(shared->codec == Codec::lz4 ? CompressMode::speed : CompressMode::balance));
  }
  return entry;
}

}  // namespace

bool ImageFilter::accepts(const Entry& entry) const {
  const Arch own = under_current_number(entry.arch());
  return (architectures.empty() ||
          std::ranges::count(architectures, own, under_current_number) != 0) &&
         (kinds.empty() || std::ranges::count(kinds, name_of(entry.kind())) != 0);
}

Strings extract_images(const std::vector<Container>& containers, const ImageFilter& filter,
                       const std::string& folder, const std::string& input) {
  const std::string stem = from_path(to_path(input).stem());
  std::vector<const Entry*> entries;
  std::vector<std::uint64_t> sizes;
  Strings paths;
  for (std::size_t index = 0; index < containers.size(); ++index) {
    std::map<std::string, int> uses;
    for (const Entry& entry : containers[index].entries) {
      const std::string arch = entry.arch().name();
      const std::string extension =
          extension_of(entry.kind()) + (stays_wrapped(entry) ? ".fatbin" : "");
      const int use = ++uses[arch + extension];
      if (filter.accepts(entry)) {
        entries.push_back(&entry);
        sizes.push_back(entry.size());
        paths.push_back(formatted("{}/{}.{}.sm_{}{}.{}", folder, stem, index, arch,
                                  use == 1 ? "" : formatted("-{}", use), extension));
      }
    }
  }
  if (entries.empty()) {
    throw_no_match(containers, "the request");
  }
  require_distinct({input}, paths);

  std::vector<std::unique_ptr<OutputFile>> files(entries.size());
  parallel_for(sizes, [&](std::size_t job) {
    const Entry& entry = *entries[job];
    const Rope content = about(entry.describe(), [&] {
      return stays_wrapped(entry) ? write_container({&entry, 1}) : Rope(entry.image());
    });
    make_folder(folder);
    files[job] = std::make_unique<OutputFile>(paths[job]);
    files[job]->write(content);
    files[job]->close();
  });
  for (const auto& file : files) {
    file->commit();
  }
  return paths;
}

Rope repack(const std::vector<Container>& containers, const ImageFilter& keep,
            std::optional<CompressMode> mode) {
  std::set<Arch> unmatched(keep.architectures.begin(), keep.architectures.end());
  std::vector<std::size_t> emptied;
  Rope output;
  for (const Container& container : containers) {
    std::vector<Entry> entries;
    for (const Entry& entry : container.entries) {
      if (is_always_kept(entry)) {
        entries.push_back(entry);
      } else if (keep.accepts(entry)) {
        entries.push_back(entry);
        std::erase_if(unmatched, [&](Arch arch) { return ImageFilter{{arch}}.accepts(entry); });
      }
    }
    if (entries.size() != container.entries.size() &&
        std::ranges::all_of(entries,
                            [](const Entry& entry) { return entry.kind() == Kind::note; })) {
      emptied.push_back(container.number);
    }
    transform_entries(entries, [&](const Entry& entry) { return repacked(entry, mode); });
    output.append(write_container(entries));
  }
  // Whoever keeps 90 and gets nothing for it, since the file has 90a, must hear of that.
  if (!unmatched.empty()) {
    throw_no_match(containers, "--keep " + unmatched.begin()->name());
  }
  if (!emptied.empty()) {
    throw Error("--keep would leave no image in {}, so that code would be gone for every GPU",
                name_containers(containers, emptied));
  }
  return output;
}

}  // namespace fatbin

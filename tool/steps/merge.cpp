#include "steps/merge.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "container/input.hpp"
#include "inspect/kernels.hpp"
#include "support/error.hpp"
#include "toolkit/toolkit.hpp"

namespace fatbin {
namespace {

std::vector<Entry> entries_of(const std::string& file) {
  std::vector<Entry> entries;
  for (const Container& container : read_any_file(file)) {
    entries.insert(entries.end(), container.entries.begin(), container.entries.end());
  }
  return entries;
}

/// Names two files that have one architecture, or is empty.
std::string overlap_of(const Strings& files) {
  std::map<Arch, std::string> owners;
  for (const std::string& file : files) {
    for (const Entry& entry : entries_of(file)) {
      const std::string& owner = owners.emplace(entry.arch(), file).first->second;
      if (owner != file) {
        return formatted("{} and {} both have code for sm_{}", owner, file, entry.arch().name());
      }
    }
  }
  return "";
}

}  // namespace

bool share_a_kernel(const Strings& files) {
  std::set<std::string> seen;
  for (const std::string& file : files) {
    const std::vector<Entry> entries = entries_of(file);
    const auto kernels =
        about(file, [&] { return entries.empty() ? std::nullopt : kernels_in(entries.front()); });
    for (const std::string& kernel : kernels.value_or(Strings())) {
      if (!seen.insert(kernel).second) {
        return true;
      }
    }
  }
  return false;
}

bool are_to_be_merged(const Strings& files) {
  bool has_machine_code = false;
  for (const std::string& file : files) {
    for (const Entry& entry : entries_of(file)) {
      if (about(file, [&] { return is_relocatable(entry); })) {
        return false;
      }
      has_machine_code = has_machine_code || entry.kind() == Kind::cubin;
    }
  }
  // Any PTX can be linked, so it takes two of these three signs.
  const bool are_apart = overlap_of(files).empty();
  return has_machine_code == are_apart ? are_apart : share_a_kernel(files);
}

void require_architectures(const Strings& files, const Strings& architectures) {
  Archs found;
  for (const std::string& file : files) {
    for (const Entry& entry : entries_of(file)) {
      found.merge(entry.kind() == Kind::note ? Archs() : Archs{entry.arch()});
    }
  }
  if (names_of(found) != architectures) {
    throw Error(
        "ARCHITECTURES names {}, but the finished images in {} are for {}; name those, or drop the "
        "keyword",
        join(architectures, ", "), join(files, ", "), join(names_of(found), ", "));
  }
}

Blob merge_fatbins(const Strings& files) {
  if (const std::string overlap = overlap_of(files); !overlap.empty()) {
    throw Error(
        "{}, and a GPU would run only one; build them for different architectures, or as "
        "RELOCATABLE to link them",
        overlap);
  }
  Rope entries;
  for (const std::string& file : files) {
    const std::vector<Container> containers = read_any_file(file);
    const Blob& stored = containers.at(0).stored;
    if (containers.size() != 1 || !stored.bytes().starts_with(container_magic)) {
      throw Error("{}: only a file that is one ordinary fatbin can be merged", file);
    }
    const auto header = load<ContainerHeader>(stored.bytes());
    entries.append(stored.share(slice(stored.bytes(), header.header_size, header.entries_size)));
  }
  Rope merged(to_bytes(ContainerHeader{.entries_size = entries.size()}));
  merged.append(entries);
  return merged.flatten();
}

}  // namespace fatbin

#include "package/listing.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "container/directory.hpp"
#include "container/input.hpp"
#include "container/variant_list.hpp"
#include "inspect/vendor.hpp"
#include "object/archive.hpp"
#include "package/folder.hpp"
#include "package/wheel.hpp"
#include "support/error.hpp"
#include "support/file.hpp"
#include "support/platform.hpp"

namespace fatbin {
namespace {

void add_wheel(const std::string& path, const Blob& file, std::vector<ListedFile>& files,
               const Complaint& complain) {
  const Wheel wheel(file);
  std::vector<ListedFile> members(wheel.members().size());
  wheel.for_each_member(may_hold_images, [&](std::size_t index, const Blob& content) {
    const std::string name = path + "/" + wheel.members()[index].name;
    try {
      members[index] = content.size() == 0 ? ListedFile() : list_file(name, content);
      std::string& decoder = members[index].missing_decoder;
      if (!decoder.empty() && std::ranges::any_of(wheel.members(), [&](const ZipMember& other) {
            return to_path(path + "/" + other.name).lexically_normal() == beside(name, decoder);
          })) {
        decoder.clear();
      }
    } catch (const Error& error) {
      complain(formatted("{}: {}", name, error.what()), Trouble::damaged);
    }
  });
  std::ranges::move(members, std::back_inserter(files));
}

void add_listed_file(const std::string& path, const Blob& file, std::vector<ListedFile>& files,
                     const Complaint& complain) {
  about(path, [&] {
    if (is_wheel(path, file.bytes())) {
      add_wheel(path, file, files, complain);
    } else if (is_variant_list(file.bytes())) {
      for (const VariantList::Variant& variant : read_variant_list(file.bytes(), path).variants) {
        files.push_back({variant.path, read_any_file(variant.path, Search::everywhere)});
      }
    } else {
      files.push_back(list_file(path, file));
    }
  });
}

void add_listed_folder(const std::string& folder, std::vector<ListedFile>& files,
                       const Complaint& complain) {
  std::vector<FolderEntry> entries = list_folder(folder);
  // A file is better known by its own name than by a link's.
  std::ranges::sort(entries, {},
                    [](const FolderEntry& entry) { return std::tie(entry.type, entry.name); });
  std::set<std::string> seen;
  for (const FolderEntry& entry : entries) {
    const std::string path = from_path(to_path(folder) / to_path(entry.name));
    Trouble trouble = Trouble::not_opened;
    try {
      const FileFilter is_wanted = [](Bytes start) {
        return may_hold_images(start) || is_thin_archive(start);
      };
      if (may_hold_device_code(path, is_wanted) && seen.insert(file_identity(path)).second) {
        const Blob file = read_file(path);
        trouble = is_wheel(path, file.bytes()) ? Trouble::not_opened : Trouble::damaged;
        add_listed_file(path, file, files, complain);
      }
    } catch (const Error& error) {
      complain(error.what(), trouble);
    }
  }
}

}  // namespace

ListedFile list_file(const std::string& path, const Blob& content) {
  std::vector<Container> containers = read_any_at(path, content, Search::everywhere);
  std::string vendor = containers.empty() ? "" : nvidia_library(path, content.bytes());
  const std::string decoder = containers.empty() ? "" : shared_decoder_of(content.bytes());
  done_with(content.bytes());
  return {path, std::move(containers), std::move(vendor), content.size(),
          decoder.empty() || finds_decoder(path, decoder) ? "" : decoder};
}

std::filesystem::path beside(const std::string& file, const std::string& name) {
  return (to_path(file).parent_path() / to_path(name)).lexically_normal();
}

bool finds_decoder(const std::string& file, const std::string& decoder) {
  std::error_code missing;
  const std::string resolved = from_path(std::filesystem::canonical(to_path(file), missing));
  return exists(beside(file, decoder), missing) ||
         (!resolved.empty() && exists(beside(resolved, decoder), missing));
}

std::vector<ListedFile> read_listed(const std::string& path, const Complaint& complain) {
  std::vector<ListedFile> files;
  if (is_folder(path)) {
    add_listed_folder(path, files, complain);
  } else {
    add_listed_file(path, read_file(path), files, complain);
  }
  std::erase_if(files, [](const ListedFile& file) { return file.containers.empty(); });
  if (files.empty()) {
    files.push_back({path, {}});
  }
  return files;
}

}  // namespace fatbin

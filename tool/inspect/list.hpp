#pragma once

#include <string>
#include <vector>

#include "container/container.hpp"

namespace fatbin {

struct ListedFile {
  std::string path;
  std::vector<Container> containers;
  /// What nvidia_library() says of it.
  std::string vendor_library = {};
  /// Of the file, or 0 if that is not known.
  std::uint64_t size = 0;
  /// The path of a decoder that its solid pack needs, and that is not there.
  std::string missing_decoder = {};
};

struct ListOptions {
  bool kernels;
  bool totals_only;
};

/// Without kernels, these read only headers.
std::string list_as_table(const ListedFile& file, ListOptions options);
std::string list_as_json(const std::vector<ListedFile>& files, ListOptions options);

}  // namespace fatbin

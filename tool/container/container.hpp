// A fatbin is a ContainerHeader and then its entries, back to back.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "container/entry.hpp"

namespace fatbin {

inline constexpr std::string_view container_magic = "\x50\xed\x55\xba";

struct ContainerHeader {
  std::uint32_t magic = 0xba55ed50;
  std::uint16_t version = 1;
  std::uint16_t header_size = 16;
  std::uint64_t entries_size = 0;
};

struct Container {
  /// The kind of file around it. An archive counts as its members.
  enum class Host : std::uint8_t { none, object, program_or_library };

  /// A group appears as its members.
  std::vector<Entry> entries;
  Blob stored;
  bool solid = false;
  /// It stands for an image that has no container, which is all that `stored` holds.
  bool bare = false;

  /// Where it was found in a host file.
  Host host = Host::none;
  std::string archive_member = {};
  bool in_relocatable_section = false;
  std::string module_id = {};
  std::string section = {};
  /// It lies outside the sections that CUDA's tools know, so only its own program knows its use.
  bool among_other_data = false;
  /// It comes from the section of clang's offload driver, so `stored` need not be a fatbin.
  bool offloaded = false;
  /// Its wrapper says that a device link made it.
  bool is_link_result = false;
  /// Its place among the containers of its file.
  std::size_t number = 0;
};

/// Is it an input for a device link? This decodes a cubin.
bool is_relocatable(const Entry& entry);
/// Does it have images, and only such inputs?
bool is_relocatable(const Container& container);

/// About how many bytes the work on each container handles.
std::vector<std::uint64_t> sizes_of(std::span<const Container> containers);

/// Reads the container at the start of `data`.
Container read_container(const Blob& data);
Rope write_container(std::span<const Entry> entries);

/// Replaces each entry by `change(entry)`, in parallel.
void transform_entries(std::vector<Entry>& entries,
                       const std::function<Entry(const Entry&)>& change);

}  // namespace fatbin

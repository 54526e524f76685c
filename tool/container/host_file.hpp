// Finds the fatbins in objects, archives, libraries and programs.
#pragma once

#include <vector>

#include "container/container.hpp"

namespace fatbin {

namespace section {
inline constexpr std::string_view fatbins = ".nv_fatbin";
inline constexpr std::string_view relocatable_fatbins = "__nv_relfatbin";
inline constexpr std::string_view wrappers = ".nvFatBinSegment";
inline constexpr std::string_view module_ids = "__nv_module_id";
inline constexpr std::string_view solid_packs = ".fatpack";
}  // namespace section

/// Where to look in a host file.
enum class Search : std::uint8_t {
  /// Where CUDA's tools and `embed` put containers. This reads little more than their headers.
  known_sections,
  /// Also clang's offload section, which a device link must not overlook.
  offloaded_too,
  /// Also all other data. What the first does not find comes last in its object, and so shifts no
  /// number.
  everywhere,
};

bool is_host_file(Bytes file);
std::vector<Container> read_host_file(const Blob& file, Search search = Search::known_sections);

/// Does it lie where only Search::everywhere looks, or is it relocatable code among large data?
/// Then only its program knows it, and may hand it to the driver or to a link at run time.
bool is_private_data(const Container& container);

/// Does it start like a fatbin or a solid pack?
bool is_container(Bytes data);
/// Fatbins and solid packs that follow one another, as in a section or a `.fatbin` file.
std::vector<Container> read_containers(const Blob& data);

}  // namespace fatbin

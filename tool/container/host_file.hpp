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

bool is_host_file(Bytes file);
std::vector<Container> read_host_file(const Blob& file);

/// Does it start like a fatbin or a solid pack?
bool is_container(Bytes data);
/// Fatbins and solid packs that follow one another, as in a section or a `.fatbin` file.
std::vector<Container> read_containers(const Blob& data);

}  // namespace fatbin

#pragma once

#include <optional>

#include "container/container.hpp"
#include "image/facts.hpp"
#include "image/image_symbols.hpp"
#include "support/text.hpp"

namespace fatbin {

/// The mangled names, sorted. Nothing for a kind of image that we cannot look into.
std::optional<Strings> kernels_in(const Entry& entry);

/// Calls `use`, unless it is a kind of image that we cannot look into. The facts last that long.
void read_facts(const Entry& entry, Depth depth, const std::function<void(const ImageFacts&)>& use);
/// An image is compressed as a whole, so a kernel's stored bytes are taken to be its size times
/// this.
double stored_share_of(const Entry& entry, const ImageFacts& facts);
/// Such as `32 registers, 48 B stack, 96 B spills`. What is 0 is left out.
std::string describe(const Resources& resources);

std::optional<ImageSymbols> symbols_in(const Entry& entry);
bool is_device_runtime(const ImageSymbols& symbols);
/// Those of its missing functions that the driver does not bring.
Strings unresolved_functions(const ImageSymbols& symbols);
Strings unresolved_functions(const Entry& entry);
/// The first few, demangled.
std::string name_functions(const Strings& symbols);

std::string demangle(const std::string& symbol);

/// Does `name` mean this symbol, mangled or demangled, with or without its parameters?
bool names_kernel(std::string_view name, const std::string& symbol);

/// Such as `container 3 (sort.o, kernel sort_keys)`: enough to find it in the build.
std::string describe_container(const std::vector<Container>& containers, std::size_t index);
/// Describes the first few, and gives the numbers of some more.
std::string name_containers(const std::vector<Container>& containers,
                            std::span<const std::size_t> indices);

}  // namespace fatbin

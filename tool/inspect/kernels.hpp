#pragma once

#include <optional>

#include "container/container.hpp"
#include "image/image_symbols.hpp"
#include "support/text.hpp"

namespace fatbin {

/// The mangled names, sorted. Nothing for a kind of image that we cannot look into.
std::optional<Strings> kernels_in(const Entry& entry);

std::optional<ImageSymbols> symbols_in(const Entry& entry);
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

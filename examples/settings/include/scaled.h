#pragma once

#include <concepts>

constexpr auto scaled(std::integral auto value) { return value * FACTOR; }

#pragma once

constexpr int first_factor = 6;
constexpr int second_factor = 7;

// Walks the variants that were built, and chooses each at run time.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <numeric>
#include <string>

#include "sums.fatbin.hpp"

// Adds the numbers from 1 to 1000 with one variant.
template <typename Number>
static double add_up(const std::string& type, const std::string& block) {
  constexpr int count = 1000;
  Number* numbers = nullptr;
  cudaMallocManaged(reinterpret_cast<void**>(&numbers), (count + 1) * sizeof(Number));
  std::iota(numbers, numbers + count, 1);

  auto& module = sums_module(type.c_str(), block.c_str());
  auto sum = module.kernel<void(const Number*, int, Number*)>("sum<" + type + ", " + block + ">");
  sum({1, std::stoi(block)}, numbers, count, numbers + count);

  cudaDeviceSynchronize();
  const double total = numbers[count];
  cudaFree(numbers);
  return total;
}

int main() try {
  if (int gpus = 0; cudaGetDeviceCount(&gpus) != cudaSuccess) {
    std::printf("No GPU, so the %zu variants were not run.\n", sums_fatbin_variant_count);
    return 77;
  }
  bool right = true;
  for (std::size_t index = 0; index < sums_fatbin_variant_count; ++index) {
    const std::string type = sums_fatbin_variant_values[index][0];
    const std::string block = sums_fatbin_variant_values[index][1];
    const double total = type == "float" ? add_up<float>(type, block) : add_up<double>(type, block);
    std::printf("%s with %s threads: %.0f\n", type.c_str(), block.c_str(), total);
    right = right && total == 500500;
  }
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

#include <cuda_runtime.h>

#include <cstdio>
#include <numeric>

#include "kernels.fatbin.hpp"

int main() try {
  const int count = 1000;
  int* values = nullptr;
  if (cudaMallocManaged(&values, count * sizeof(int)) != cudaSuccess) {
    std::puts("No GPU, so the kernel was not run.");
    return 77;
  }
  std::iota(values, values + count, 0);

  auto square = kernels_module().kernel<void(int*, int)>("square");
  square({4, 256}, values, count);

  bool right = cudaDeviceSynchronize() == cudaSuccess;
  for (int i = 0; right && i < count; ++i) {
    right = values[i] == i * i;
  }
  std::puts(right ? "All squares are right." : "The squares are wrong.");
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

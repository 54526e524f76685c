// Runs the Tile IR kernel vector_add(a, b, c, n). Exits with 77 where there is no GPU.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <numeric>
#include <vector>

#include "kernels.fatbin.h"

int main() {
  int count = 1000;
  std::vector<float> values(count);
  std::iota(values.begin(), values.end(), 0.0F);
  const std::size_t bytes = values.size() * sizeof(float);
  void* input = nullptr;
  if (cudaMalloc(&input, bytes) != cudaSuccess) {
    std::printf("No GPU, so the %zu embedded bytes were not run.\n", kernels_fatbin_size);
    return 77;
  }

  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  void* sums = nullptr;
  void* arguments[] = {&input, &input, &sums, &count};
  // The grid counts tiles, here of 128 elements. The block is 1: the compiler chose the threads.
  const dim3 tiles((count + 127) / 128);
  if (cudaLibraryLoadData(&library, kernels_fatbin, nullptr, nullptr, 0, nullptr, nullptr, 0) ||
      cudaLibraryGetKernel(&kernel, library, "vector_add") || cudaMalloc(&sums, bytes) ||
      cudaMemcpy(input, values.data(), bytes, cudaMemcpyHostToDevice) ||
      cudaLaunchKernel(kernel, tiles, dim3(1), arguments, 0, nullptr) ||
      cudaMemcpy(values.data(), sums, bytes, cudaMemcpyDeviceToHost)) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorName(cudaGetLastError()));
    return 1;
  }
  for (int i = 0; i < count; ++i) {
    if (values[i] != static_cast<float>(2 * i)) {
      std::fprintf(stderr, "c[%d] is %g, not %d\n", i, values[i], 2 * i);
      return 1;
    }
  }
  std::printf("vector_add: all %d sums are right\n", count);
  return 0;
}

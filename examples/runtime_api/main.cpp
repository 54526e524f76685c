// Runs an embedded kernel through the CUDA runtime API. Exits with 77 where there is no GPU.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "kernels.fatbin.h"

static void check(cudaError_t result) {
  if (result != cudaSuccess) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
    std::exit(1);
  }
}

int main() {
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::printf("No GPU, so the %zu embedded bytes were not run.\n", kernels_fatbin_size);
    return 77;
  }

  cudaLibrary_t library = nullptr;
  cudaKernel_t square = nullptr;
  check(cudaLibraryLoadData(&library, kernels_fatbin, nullptr, nullptr, 0, nullptr, nullptr, 0));
  check(cudaLibraryGetKernel(&square, library, "square"));

  int count = 1000;
  std::vector<int> values(count);
  void* on_gpu = nullptr;
  check(cudaMalloc(&on_gpu, values.size() * sizeof(int)));
  void* arguments[] = {&count, &on_gpu};
  check(cudaLaunchKernel(square, dim3((count + 255) / 256), dim3(256), arguments, 0, nullptr));
  check(cudaMemcpy(values.data(), on_gpu, values.size() * sizeof(int), cudaMemcpyDeviceToHost));

  for (int i = 0; i < count; ++i) {
    if (values[i] != i * i) {
      std::fprintf(stderr, "values[%d] is %d, not %d\n", i, values[i], i * i);
      return 1;
    }
  }
  std::printf("square: all %d results are right\n", count);
  return 0;
}

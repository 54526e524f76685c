// Launches a template kernel by its source name. Exits with 77 where there is no GPU.
#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>

#include "kernels.fatbin.hpp"
#include "params.h"

int main() {  // NOLINT(bugprone-exception-escape): an uncaught error prints its text.
  const int count = 1000;
  float* x = nullptr;
  if (cudaMallocManaged(&x, count * sizeof(float)) != cudaSuccess) {
    std::puts("No GPU, so the kernel was not run.");
    return 77;
  }
  std::fill_n(x, count, 10.0F);

  auto axpb = kernels_module().kernel<void(Params, float*)>("demo::axpb<float, 4>");
  kernels_module().variable<float>("demo::bias").set(2);
  axpb({1, 256}, Params{3, count}, x);

  const bool right =
      cudaDeviceSynchronize() == cudaSuccess && std::count(x, x + count, 32) == count;
  std::printf("axpb: the %d results are %s\n", count, right ? "right" : "wrong");
  return right ? 0 : 1;
}

// Runs the embedded kernel `answer`, and checks its result. Exits with 77 where there is no GPU.
#include <cuda_runtime.h>

#include <cstdio>

#include "kernels.fatbin.hpp"

int main() {  // NOLINT(bugprone-exception-escape): an uncaught error prints its text.
  int* answer = nullptr;
  if (cudaMallocManaged(&answer, sizeof *answer) != cudaSuccess) {
    std::puts("No GPU, so the kernel was not run.");
    return 77;
  }
  auto kernel = kernels_module().kernel<void(int*)>("answer");
  kernel({1, 1}, answer);

  const bool right = cudaDeviceSynchronize() == cudaSuccess && *answer == 42;
  std::printf("The answer %d is %s\n", *answer, right ? "right" : "wrong");
  return right ? 0 : 1;
}

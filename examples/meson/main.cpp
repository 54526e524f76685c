// Runs the embedded kernel `answer`, and checks its result. Exits with 77 where there is no GPU.
#include <cuda_runtime_api.h>

#include <cstdio>

#include "kernels.fatbin.h"

int main() {
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::printf("No GPU, so the %zu embedded bytes were not run.\n", kernels_fatbin_size);
    return 77;
  }
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  void* on_gpu = nullptr;
  void* arguments[] = {&on_gpu};
  int answer = 0;
  if (cudaLibraryLoadData(&library, kernels_fatbin, nullptr, nullptr, 0, nullptr, nullptr, 0) ||
      cudaLibraryGetKernel(&kernel, library, "answer") || cudaMalloc(&on_gpu, sizeof answer) ||
      cudaLaunchKernel(kernel, dim3(1), dim3(1), arguments, 0, nullptr) ||
      cudaMemcpy(&answer, on_gpu, sizeof answer, cudaMemcpyDeviceToHost)) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(cudaGetLastError()));
    return 1;
  }
  std::printf("The answer %d is %s\n", answer, answer == 42 ? "right" : "wrong");
  return answer == 42 ? 0 : 1;
}

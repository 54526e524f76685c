// Unpacks only what this GPU needs from a solid pack, and runs it. Exits with 77 with no GPU.
#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#include "kernels.fatbin.h"

int main() {
  cudaDeviceProp gpu{};
  const bool has_gpu = cudaGetDeviceProperties(&gpu, 0) == cudaSuccess;
  std::size_t size = 0;
  void* fatbin = kernels_fatbin_unpack(has_gpu ? gpu.major * 10 + gpu.minor : 0, &size);
  if (fatbin == nullptr) {
    std::fprintf(stderr, "No kernel was built for this GPU.\n");
    return 1;
  }
  if (!has_gpu) {
    std::printf("No GPU, so the %zu unpacked bytes were not run.\n", size);
    std::free(fatbin);
    return 77;
  }

  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  const cudaError_t loaded =
      cudaLibraryLoadData(&library, fatbin, nullptr, nullptr, 0, nullptr, nullptr, 0);
  std::free(fatbin);  // The runtime has its own copy.
  void* on_gpu = nullptr;
  void* arguments[] = {&on_gpu};
  int answer = 0;
  if (loaded || cudaLibraryGetKernel(&kernel, library, "answer") ||
      cudaMalloc(&on_gpu, sizeof answer) ||
      cudaLaunchKernel(kernel, dim3(1), dim3(1), arguments, 0, nullptr) ||
      cudaMemcpy(&answer, on_gpu, sizeof answer, cudaMemcpyDeviceToHost)) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(cudaGetLastError()));
    return 1;
  }
  std::printf("The answer %d is %s\n", answer, answer == 42 ? "right" : "wrong");
  return answer == 42 ? 0 : 1;
}

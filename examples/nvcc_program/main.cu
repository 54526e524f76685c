// An ordinary CUDA program, whose kernel calls into an embedded device library.
#include <cstdio>

__device__ int polynomial(int x);

__global__ void answer(int* out) { *out = polynomial(6); }

int main() {
  int* on_gpu = nullptr;
  if (cudaMalloc(&on_gpu, sizeof(int)) != cudaSuccess) {
    std::printf("No GPU, so nothing was run.\n");
    return 77;
  }
  answer<<<1, 1>>>(on_gpu);
  int result = 0;
  cudaMemcpy(&result, on_gpu, sizeof result, cudaMemcpyDeviceToHost);
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(error));
  }
  std::printf("The answer %d is %s\n", result, result == 42 ? "right" : "wrong");
  return result == 42 ? 0 : 1;
}

// examples/typed_launch/main.cpp with <<<>>>, which reports a failed copy or launch as that does.
#include <algorithm>
#include <cstdio>

#include "kernels.cu"

int main() {
  const int count = 1000;
  float* x = nullptr;
  if (cudaMallocManaged(&x, count * sizeof(float)) != cudaSuccess) {
    std::puts("No GPU, so the kernel was not run.");
    return 77;
  }
  std::fill_n(x, count, 10.0F);

  const float bias = 2;
  cudaMemcpyToSymbol(demo::bias, &bias, sizeof bias);
  demo::axpb<float, 4><<<1, 256>>>(Params{3, count}, x);
  if (const cudaError_t error = cudaGetLastError()) {
    std::puts(cudaGetErrorString(error));
    return 1;
  }

  const bool right =
      cudaDeviceSynchronize() == cudaSuccess && std::count(x, x + count, 32) == count;
  std::printf("axpb: the %d results are %s\n", count, right ? "right" : "wrong");
  return right ? 0 : 1;
}

#include <cstdio>

#include "ops.h"

#ifdef MANAGED
extern __managed__ int factor;
#endif
extern __constant__ int bias;
__device__ int scaled(int value);

__global__ void inner(int* value) { *value = scaled(10) + bias; }

__global__ void outer(int* value) {
#ifdef NESTED
  inner<<<1, 1>>>(value);
#else
  *value = scaled(10) + bias;
#endif
}

int main() {
  const int two = 2;
  // The context comes before the module.
  cudaFree(nullptr);
#ifdef MANAGED
  factor = 4;
#endif
  cudaMemcpyToSymbol(bias, &two, sizeof two);
  std::printf("%d\n", result_of([](int* value) { outer<<<1, 1>>>(value); }));
}

#include <cstdio>

#include "ops.h"

extern __managed__ int factor;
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

int main(int count, char**) {
  const int two = 2;
  if (count > 1) {
    factor = 4;
  }
  cudaMemcpyToSymbol(bias, &two, sizeof two);
  factor = 4;
  std::printf("%d\n", result_of([](int* value) { outer<<<1, 1>>>(value); }));
}

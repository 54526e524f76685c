#include <fatbin_solid.h>

__device__ int total;

__global__ void add_cubes() { atomicAdd(&total, threadIdx.x * threadIdx.x * threadIdx.x); }

int sum_of_cubes(int count) {
  int result = 0;
  cudaMemcpyToSymbol(total, &result, sizeof result);
  add_cubes<<<1, count>>>();
  cudaMemcpyFromSymbol(&result, total, sizeof result);
  return result;
}

// For a caller that would rather not wait at a first launch.
bool prepare_ops() { return fatbin_load_all() == 0; }

#include <fatbin_solid.h>

__managed__ int total;

__global__ void add_cubes() { atomicAdd(&total, threadIdx.x * threadIdx.x * threadIdx.x); }

int sum_of_cubes(int count) {
  total = 0;
  add_cubes<<<1, count>>>();
  cudaDeviceSynchronize();
  return total;
}

// For a caller that would rather not wait at a first launch.
bool prepare_ops() { return fatbin_load_all() == 0; }

#include <cooperative_groups.h>

__managed__ int shared_with_host = 9;

__global__ void add(int* out, int amount) { atomicAdd(out, amount); }

__global__ void add_managed() { ++shared_with_host; }

__global__ void shape(int* out) {
  *out = ((gridDim.x * 10 + gridDim.y) * 10 + gridDim.z) * 1000 +
         (blockDim.x * 10 + blockDim.y) * 10 + blockDim.z;
}

// Its static memory counts against the 48 kB that a kernel gets without asking.
__global__ void sum_shared(int* out, int count) {
  extern __shared__ volatile int dynamic[];
  __shared__ volatile int fixed[1024];
  for (int i = 0; i < count; ++i) {
    dynamic[i] = fixed[i % 1024] = 1;
  }
  *out = 0;
  for (int i = 0; i < count; ++i) {
    *out += dynamic[i] * fixed[i % 1024];
  }
}

__global__ void cluster_size(int* out) { *out = cooperative_groups::this_cluster().num_blocks(); }

__global__ void whole_grid(int* out) {
  atomicAdd(out, 1);
  cooperative_groups::this_grid().sync();
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    *out *= 2;
  }
}

__global__ void double_later(int* out) {
  cudaGridDependencySynchronize();
  *out *= 2;
}

__device__ int used_multiprocessors[256];

__global__ void mark_multiprocessor() {
  unsigned number = 0;
  asm("mov.u32 %0, %%smid;" : "=r"(number));
  used_multiprocessors[number] = 1;
}

// A typical source: few kernels, many headers.
#include <cub/cub.cuh>

template <typename Key>
__global__ void __launch_bounds__(128) sort_tiles(Key* keys) {
  using Sort = cub::BlockRadixSort<Key, 128, 8>;
  __shared__ typename Sort::TempStorage storage;
  Key mine[8];
  cub::LoadDirectBlocked(threadIdx.x, keys + blockIdx.x * 128 * 8, mine);
  Sort(storage).Sort(mine);
  cub::StoreDirectBlocked(threadIdx.x, keys + blockIdx.x * 128 * 8, mine);
}

template __global__ void sort_tiles(int*);
template __global__ void sort_tiles(float*);

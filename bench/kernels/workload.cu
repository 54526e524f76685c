// The benchmarks' large module: CUB block algorithms over many types and tile shapes.
#include <cub/block/block_load.cuh>
#include <cub/block/block_merge_sort.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

template <typename Key, typename Value, int Threads, int Items>
__global__ void __launch_bounds__(Threads) radix_sort_pairs(Key* keys, Value* values, int count) {
  using Sort = cub::BlockRadixSort<Key, Threads, Items, Value>;
  __shared__ typename Sort::TempStorage storage;
  const int first = blockIdx.x * Threads * Items;
  Key my_keys[Items];
  Value my_values[Items];
  cub::LoadDirectBlocked(threadIdx.x, keys + first, my_keys, count - first, Key{});
  cub::LoadDirectBlocked(threadIdx.x, values + first, my_values, count - first, Value{});
  Sort(storage).SortBlockedToStriped(my_keys, my_values);
  cub::StoreDirectStriped<Threads>(threadIdx.x, keys + first, my_keys, count - first);
  cub::StoreDirectStriped<Threads>(threadIdx.x, values + first, my_values, count - first);
}

template <typename Key, int Threads, int Items>
__global__ void __launch_bounds__(Threads) merge_sort_then_scan(Key* keys, int count) {
  using Sort = cub::BlockMergeSort<Key, Threads, Items>;
  using Scan = cub::BlockScan<Key, Threads>;
  __shared__ typename Sort::TempStorage sort_storage;
  __shared__ typename Scan::TempStorage scan_storage;
  const int first = blockIdx.x * Threads * Items;
  Key my_keys[Items];
  cub::LoadDirectBlocked(threadIdx.x, keys + first, my_keys, count - first, Key{});
  Sort(sort_storage).Sort(my_keys, [](Key left, Key right) { return left < right; });
  Scan(scan_storage).InclusiveSum(my_keys, my_keys);
  cub::StoreDirectBlocked(threadIdx.x, keys + first, my_keys, count - first);
}

#define INSTANTIATE_SHAPE(Key, Threads, Items)                                                \
  template __global__ void radix_sort_pairs<Key, int, Threads, Items>(Key*, int*, int);       \
  template __global__ void radix_sort_pairs<Key, double, Threads, Items>(Key*, double*, int); \
  template __global__ void merge_sort_then_scan<Key, Threads, Items>(Key*, int);

#define INSTANTIATE_TYPE(Key)     \
  INSTANTIATE_SHAPE(Key, 32, 31)  \
  INSTANTIATE_SHAPE(Key, 64, 23)  \
  INSTANTIATE_SHAPE(Key, 64, 27)  \
  INSTANTIATE_SHAPE(Key, 128, 11) \
  INSTANTIATE_SHAPE(Key, 128, 19) \
  INSTANTIATE_SHAPE(Key, 256, 7)  \
  INSTANTIATE_SHAPE(Key, 256, 15)

INSTANTIATE_TYPE(unsigned char)
INSTANTIATE_TYPE(short)
INSTANTIATE_TYPE(int)
INSTANTIATE_TYPE(unsigned int)
INSTANTIATE_TYPE(long long)
INSTANTIATE_TYPE(unsigned long long)
INSTANTIATE_TYPE(float)
INSTANTIATE_TYPE(double)

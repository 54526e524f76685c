// Reverses 256 numbers with 256 threads, and says which path did it.
extern "C" __global__ void reverse(int* numbers, bool* used_bulk_copy) {
  __shared__ alignas(16) int reversed[256];
  reversed[255 - threadIdx.x] = numbers[threadIdx.x];
#ifdef USE_BULK_COPY
  // Hopper's copy engine writes the whole tile, at the request of one thread.
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x == 0) {
    const auto from = static_cast<unsigned>(__cvta_generic_to_shared(reversed));
    asm volatile(
        "cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 1024;"
        "cp.async.bulk.commit_group;"
        "cp.async.bulk.wait_group 0;" ::"l"(__cvta_generic_to_global(numbers)),
        "r"(from)
        : "memory");
  }
  *used_bulk_copy = true;
#else
  __syncthreads();
  numbers[threadIdx.x] = reversed[threadIdx.x];
  *used_bulk_copy = false;
#endif
}

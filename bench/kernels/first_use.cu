// One of the 200 modules of the suite `first-use`. MODULE makes its code differ from the others'.
template <typename T, int Steps>
static __global__ void iterate(T* values) {
  T x = values[threadIdx.x];
  T y = x + MODULE;
#pragma unroll
  for (int step = 1; step <= Steps + MODULE % 23; ++step) {
    x = x * y + T((step * (MODULE + 3)) % 97);
    y = (step + MODULE) % 5 == 0 ? __shfl_xor_sync(~0U, x, step % 32) : y - x * T(step);
  }
  values[threadIdx.x] = x + y;
}

static __global__ void answer(int* value) { *value = MODULE; }

#define PASTE(a, b) a##b
#define NAMED(a, b) PASTE(a, b)
#define ENTRY extern "C" __attribute__((visibility("default")))

ENTRY void NAMED(iterate_, MODULE)(void* values) {
  iterate<float, 60><<<1, 32>>>(static_cast<float*>(values));
  iterate<float, 120><<<1, 32>>>(static_cast<float*>(values));
  iterate<double, 60><<<1, 32>>>(static_cast<double*>(values));
  iterate<int, 60><<<1, 32>>>(static_cast<int*>(values));
  iterate<long long, 60><<<1, 32>>>(static_cast<long long*>(values));
}

#if MODULE == 137
static int* value;

ENTRY int start() { return cudaMalloc(&value, sizeof(int)); }

// Gives 0 for the right result.
ENTRY int finish() {
  int result = 0;
  cudaMemcpy(&result, value, sizeof(int), cudaMemcpyDeviceToHost);
  return result - MODULE;
}

ENTRY void by_chevrons(int count) {
  while (count-- > 0) {
    answer<<<1, 1>>>(value);
  }
}

// It looks the kernel up each time, as <<<>>> does before CUDA 13.
ENTRY void by_address(int count) {
  void* arguments[] = {&value};
  while (count-- > 0) {
    cudaLaunchKernel(reinterpret_cast<const void*>(answer), 1, 1, arguments, 0, nullptr);
  }
}
#endif

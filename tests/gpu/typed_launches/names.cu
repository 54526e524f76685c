// A kernel and a variable for each kind of name. Kernels that take an int* write their own number.
#include "types.h"

struct Traits {
  using Pointer = int*;
};

namespace demo {

__constant__ float bias = 1;
__device__ int table[4] = {1, 2, 3, 4};
static __device__ int hidden = 5;
template <typename T>
__device__ T scale = 6;

template <typename T, int N>
__global__ void axpb(Params params, T* x) {
  if (threadIdx.x < params.count) {
    x[threadIdx.x] = params.a * x[threadIdx.x] + bias + N;
  }
}
template __global__ void axpb<float, 4>(Params, float*);
template __global__ void axpb<float, 8>(Params, float*);

template <typename T, unsigned N, bool B, Mode M, int I>
__global__ void spelled(int* out) {
  *out = 1;
}
template __global__ void spelled<const unsigned long*, 16, true, Mode::fast, -2>(int*);

// Its name does not tell what the first parameter is.
template <typename T>
__global__ void member(typename T::Pointer, int, long) {}
template __global__ void member<Traits>(int*, int, long);

static __global__ void internal(int* out) { *out = 2; }

}  // namespace demo

namespace {
__device__ int nameless = 7;
__global__ void anonymous(int* out) { *out = 3; }
}  // namespace

__device__ int plain = 8;
__device__ short grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
__device__ void* kept[2];

extern "C" __global__ void unmangled(int* out) { *out = 4; }
extern "C" __global__ void keep(int* out) {
  kept[0] = reinterpret_cast<void*>(demo::internal);
  kept[1] = reinterpret_cast<void*>(anonymous);
  *out = demo::hidden++ + nameless++ + demo::scale<int> ++;
}
__global__ void nothing() {}
__global__ void overloaded(int* out) { *out = 5; }
__global__ void overloaded(const float*) {}
__global__ void overloaded(int* out, float value) { *out = static_cast<int>(value); }

#include "params.h"

namespace demo {

__constant__ float bias;

// Each thread takes N elements.
template <typename T, int N>
__global__ void axpb(Params params, T* x) {
  const int first = (blockIdx.x * blockDim.x + threadIdx.x) * N;
  for (int i = first; i < first + N && i < params.count; ++i) {
    x[i] = params.a * x[i] + bias;
  }
}

}  // namespace demo

#include <cmath>

extern "C" __global__ void answer(int* out) {
  *out = static_cast<int>(std::sqrt(1764.0f + threadIdx.x));
}

// NVRTC compiles device code only. It has the toolkit's headers, but not those of the host.
#include <cuda/std/cstdint>

extern "C" __global__ void answer(cuda::std::int32_t* out) { *out = 6 * 7; }

#ifdef HAVE_OPTIX
#include <optix.h>
#else
// Without the SDK, this stands in for the one call that the program makes.
static __device__ uint3 optixGetLaunchIndex() {
  uint3 index = {};
  asm("call (%0), _optix_get_launch_index_x, ();" : "=r"(index.x));
  return index;
}
#endif

extern "C" {
__constant__ unsigned* squares;

__global__ void __raygen__square() {
  const unsigned index = optixGetLaunchIndex().x;
  squares[index] = index * index;
}
}

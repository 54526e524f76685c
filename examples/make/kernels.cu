#include "factors.cuh"

extern "C" __global__ void answer(int* out) { *out = first_factor * second_factor; }

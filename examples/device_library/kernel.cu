#include "maths.cuh"

extern "C" __global__ void answer(int* out) { *out = polynomial(6); }

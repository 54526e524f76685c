#include "maths.cuh"

__device__ int polynomial(int x) { return x * x + OFFSET; }

#include "scaled.h"

extern "C" __global__ void scale(int* values) { values[threadIdx.x] = scaled(values[threadIdx.x]); }

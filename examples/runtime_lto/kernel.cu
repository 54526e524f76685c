__device__ int operation(int x);

extern "C" __global__ void apply(int* out) { *out = operation(7); }

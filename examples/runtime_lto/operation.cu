__device__ int operation(int x) { return FACTOR * x; }

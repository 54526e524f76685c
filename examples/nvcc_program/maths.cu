__device__ int polynomial(int x) { return x * x + 6; }

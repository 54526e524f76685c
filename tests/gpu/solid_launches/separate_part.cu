#ifdef MANAGED
__managed__ int factor = 1;
#else
__device__ int factor = 4;
#endif
__constant__ int bias;

__device__ int scaled(int value) { return factor * value; }

// Without it, a pack would not pay for its loader.
__device__ int ballast[90000] = {1};
__global__ void use_ballast(int* x) { *x = ++ballast[*x]; }
void keep_ballast() { use_ballast<<<1, 1>>>(nullptr); }

#ifdef MANAGED
__managed__ int factor = 1;
#else
__device__ int factor = 4;
#endif
__constant__ int bias;

__device__ int scaled(int value) { return factor * value; }

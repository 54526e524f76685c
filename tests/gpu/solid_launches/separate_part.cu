__managed__ int factor = 1;
__constant__ int bias;

__device__ int scaled(int value) { return factor * value; }

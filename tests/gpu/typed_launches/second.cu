// A second source, so that the module is device-linked.
__device__ int unused() { return 0; }

extern "C" __global__ void answer(int* out) { *out = 6 * 7; }

extern "C" __global__ void square(int count, int* values) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    values[i] = i * i;
  }
}

__global__ void scale(float* x, int count, float factor) {
  const long long i = 1LL * blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) {
    x[i] *= factor;
  }
}

struct Params {
  float a;
  int count;
};

__global__ void scale(Params params, float* x) {
  if (threadIdx.x < params.count) {
    x[threadIdx.x] *= params.a;
  }
}

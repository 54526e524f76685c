extern "C" __global__ void clear(int* out) { out[threadIdx.x] = 0; }

template <typename T>
__global__ void fill(T* out, T value) {
  out[threadIdx.x] = value;
}
template __global__ void fill(float*, float);

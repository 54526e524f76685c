// One block adds up `count` numbers.
template <typename Number, int block>
__global__ void sum(const Number* numbers, int count, Number* total) {
  __shared__ Number parts[block];
  Number own = 0;
  for (int index = threadIdx.x; index < count; index += block) {
    own += numbers[index];
  }
  for (int half = block / 2; half > 0; half /= 2) {
    parts[threadIdx.x] = own;
    __syncthreads();
    own += threadIdx.x < half ? parts[threadIdx.x + half] : 0;
    __syncthreads();
  }
  if (threadIdx.x == 0) {
    *total = own;
  }
}

// A library needs some code before a pack pays for its loader, so this has a kernel for each count.
template <int Count>
__global__ void add_squares(const int* numbers, int* sum) {
#pragma unroll
  for (int i = 0; i < Count; ++i) {
    atomicAdd(sum, numbers[i] * numbers[i]);
  }
}

template <int Count = 32>
void launch(const int* numbers, int count, int* sum) {
  if (count == Count) {
    add_squares<Count><<<1, 1>>>(numbers, sum);
  } else if constexpr (Count > 1) {
    launch<Count - 1>(numbers, count, sum);
  }
}

// For a count of up to 32. Gives -1 if there is no GPU.
int sum_of_squares(int count) {
  int* numbers = nullptr;
  if (cudaMallocManaged(&numbers, (count + 1) * sizeof(int)) != cudaSuccess) {
    return -1;
  }
  for (int i = 0; i <= count; ++i) {
    numbers[i] = i % count;
  }
  launch(numbers, count, numbers + count);
  cudaDeviceSynchronize();
  const int result = numbers[count];
  cudaFree(numbers);
  return result;
}

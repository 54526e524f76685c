__global__ void add_squares(int* sum) { atomicAdd(sum, threadIdx.x * threadIdx.x); }

// Gives -1 if there is no GPU.
int sum_of_squares(int count) {
  int* sum = nullptr;
  if (cudaMalloc(&sum, sizeof(int)) != cudaSuccess) {
    return -1;
  }
  int result = 0;
  cudaMemset(sum, 0, sizeof(int));
  add_squares<<<1, count>>>(sum);
  cudaMemcpy(&result, sum, sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(sum);
  return result;
}

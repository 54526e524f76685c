#pragma once

// What one copy of calls.cu can do.
struct Call {
  const char* name;
  bool (*works)();
};
void add_module(const Call* calls, int count, const void* kernel);

// With each module's own copy of `stamp`.
int launch_in_first();
int launch_in_second();
int launch_only_in_second();
int launch_unfit();
bool managed_works(bool on_host_first);

// Runs `launch` on a zero in device memory, and gives the result, or minus the error.
template <typename Launch>
static int result_of(Launch launch) {
  int* value = nullptr;
  int result = 0;
  cudaMalloc(&value, sizeof(int));
  cudaMemset(value, 0, sizeof(int));
  cudaStreamSynchronize(nullptr);
  launch(value);
  const cudaError_t status = cudaGetLastError();
  cudaMemcpy(&result, value, sizeof(int), cudaMemcpyDeviceToHost);
  cudaFree(value);
  return status == cudaSuccess ? result : -status;
}

// Runs an embedded kernel through the CUDA driver API. Exits with 77 where there is no GPU.
#include <cuda.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "kernels.fatbin.h"

static void check(CUresult result) {
  if (result != CUDA_SUCCESS) {
    const char* text = "unknown error";
    cuGetErrorString(result, &text);
    std::fprintf(stderr, "CUDA: %s\n", text);
    std::exit(1);
  }
}

int main() {
  CUdevice device = 0;
  if (cuInit(0) != CUDA_SUCCESS || cuDeviceGet(&device, 0) != CUDA_SUCCESS) {
    std::printf("No GPU, so the %zu embedded bytes were not run.\n", kernels_fatbin_size);
    return 77;
  }
  CUcontext context = nullptr;
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));

  CUmodule module = nullptr;
  CUfunction saxpy = nullptr;
  check(cuModuleLoadData(&module, kernels_fatbin));
  check(cuModuleGetFunction(&saxpy, module, "saxpy"));

  int count = 1000;
  float a = 3;
  std::vector<float> values(count);
  for (int i = 0; i < count; ++i) {
    values[i] = static_cast<float>(i);
  }
  const std::size_t bytes = values.size() * sizeof(float);
  CUdeviceptr x = 0;
  CUdeviceptr y = 0;
  check(cuMemAlloc(&x, bytes));
  check(cuMemAlloc(&y, bytes));
  check(cuMemcpyHtoD(x, values.data(), bytes));
  check(cuMemcpyHtoD(y, values.data(), bytes));

  void* arguments[] = {&count, &a, &x, &y};
  check(
      cuLaunchKernel(saxpy, (count + 255) / 256, 1, 1, 256, 1, 1, 0, nullptr, arguments, nullptr));
  check(cuMemcpyDtoH(values.data(), y, bytes));

  for (int i = 0; i < count; ++i) {
    if (values[i] != static_cast<float>(4 * i)) {
      std::fprintf(stderr, "y[%d] is %g, not %d\n", i, values[i], 4 * i);
      return 1;
    }
  }
  std::printf("saxpy: all %d results are right\n", count);
  return 0;
}

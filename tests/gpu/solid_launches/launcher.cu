#include "ops.h"

// Launches a kernel of another library.
extern "C" __attribute__((visibility("default"))) int launch(const void* kernel) {
  return result_of([&](int* value) {
    void* arguments[] = {&value};
    cudaLaunchKernel(kernel, 1, 1, arguments, 0, nullptr);
  });
}

extern "C" __attribute__((visibility("default"))) int start() { return cudaFree(nullptr); }

// Links one kernel with either of two variants of an operation at run time, optimised across the
// files.
#include <cuda_runtime_api.h>
#include <nvJitLink.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "kernel.fatbin.h"
#include "operation.fatbin.h"

// Success is 0 in both APIs.
#define CHECK(call)                                             \
  if (const int status = (call); status != 0) {                 \
    std::fprintf(stderr, "%s failed with %d\n", #call, status); \
    std::exit(1);                                               \
  }

static std::string link_with(const char* factor, int sm) {
  std::size_t operation_size = 0;
  const unsigned char* operation = operation_fatbin_variant(factor, &operation_size);
  const std::string arch = "-arch=sm_" + std::to_string(sm);
  const char* options[] = {"-lto", arch.c_str()};
  nvJitLinkHandle linker = nullptr;
  CHECK(nvJitLinkCreate(&linker, 2, options));
  CHECK(nvJitLinkAddData(linker, NVJITLINK_INPUT_FATBIN, kernel_fatbin, kernel_fatbin_size,
                         "kernel"));
  CHECK(nvJitLinkAddData(linker, NVJITLINK_INPUT_FATBIN, operation, operation_size, "operation"));
  CHECK(nvJitLinkComplete(linker));
  std::size_t size = 0;
  CHECK(nvJitLinkGetLinkedCubinSize(linker, &size));
  std::string cubin(size, '\0');
  CHECK(nvJitLinkGetLinkedCubin(linker, cubin.data()));
  CHECK(nvJitLinkDestroy(&linker));
  return cubin;
}

static int run(const std::string& cubin) {
  cudaLibrary_t library = nullptr;
  cudaKernel_t apply = nullptr;
  CHECK(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  CHECK(cudaLibraryGetKernel(&apply, library, "apply"));
  void* on_gpu = nullptr;
  CHECK(cudaMalloc(&on_gpu, sizeof(int)));
  void* arguments[] = {&on_gpu};
  CHECK(cudaLaunchKernel(apply, dim3(1), dim3(1), arguments, 0, nullptr));
  int result = 0;
  CHECK(cudaMemcpy(&result, on_gpu, sizeof result, cudaMemcpyDeviceToHost));
  return result;
}

int main() {
  cudaDeviceProp gpu{};
  const bool has_gpu = cudaGetDeviceProperties(&gpu, 0) == cudaSuccess;
  const int sm = has_gpu ? gpu.major * 10 + gpu.minor : 90;
  const std::string doubling = link_with("2", sm);
  const std::string tripling = link_with("3", sm);
  if (!has_gpu) {
    std::printf("No GPU, so the two linked kernels were not run.\n");
    return 77;
  }
  const bool right = run(doubling) == 14 && run(tripling) == 21;
  std::printf("The results are %s\n", right ? "right" : "wrong");
  return right ? 0 : 1;
}

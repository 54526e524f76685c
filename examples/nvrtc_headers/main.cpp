// Compiles a kernel at run time against headers that are part of this program, and runs it.
#include <cuda_runtime_api.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <string>

#include "maths.fatbin.h"

// Success is 0 in both APIs.
#define CHECK(call)                                             \
  if (const int status = (call); status != 0) {                 \
    std::fprintf(stderr, "%s failed with %d\n", #call, status); \
    std::exit(1);                                               \
  }

static std::string compile(const char* source, int sm) {
  nvrtcProgram program = nullptr;
  CHECK(nvrtcCreateProgram(&program, source, "answer.cu", maths_fatbin_header_count,
                           maths_fatbin_headers, maths_fatbin_header_names));
  const std::string arch = "-arch=sm_" + std::to_string(sm);
  const char* options[] = {arch.c_str()};
  CHECK(nvrtcCompileProgram(program, 1, options));

  std::size_t size = 0;
  CHECK(nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  CHECK(nvrtcGetCUBIN(program, cubin.data()));
  CHECK(nvrtcDestroyProgram(&program));
  return cubin;
}

int main() {
  const char* source = R"(
    #include <maths/scale.cuh>
    extern "C" __global__ void answer(int* out) { *out = scale(7); })";
  cudaDeviceProp gpu{};
  if (cudaGetDeviceProperties(&gpu, 0) != cudaSuccess) {
    std::printf("No GPU, so the %zu compiled bytes were not run.\n", compile(source, 80).size());
    return 77;
  }

  const std::string cubin = compile(source, gpu.major * 10 + gpu.minor);
  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  CHECK(cudaLibraryLoadData(&library, cubin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  CHECK(cudaLibraryGetKernel(&kernel, library, "answer"));
  void* on_gpu = nullptr;
  CHECK(cudaMalloc(&on_gpu, sizeof(int)));
  void* arguments[] = {&on_gpu};
  CHECK(cudaLaunchKernel(kernel, dim3(1), dim3(1), arguments, 0, nullptr));
  int answer = 0;
  CHECK(cudaMemcpy(&answer, on_gpu, sizeof answer, cudaMemcpyDeviceToHost));
  std::printf("The answer %d is %s\n", answer, answer == 42 ? "right" : "wrong");
  return answer == 42 ? 0 : 1;
}

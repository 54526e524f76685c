// Compiles a kernel with NVRTC, packs its machine code and PTX in memory, and runs it.
#include <cuda_runtime_api.h>
#include <nvFatbin.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <string>

// Success is 0 in all three APIs.
#define CHECK(call)                                             \
  if (const int status = (call); status != 0) {                 \
    std::fprintf(stderr, "%s failed with %d\n", #call, status); \
    std::exit(1);                                               \
  }

static std::string pack(const std::string& cubin, const std::string& ptx) {
  const char* options[] = {"-compress-all", "-compress-mode=size"};
  nvFatbinHandle handle = nullptr;
  CHECK(nvFatbinCreate(&handle, options, 2));
  CHECK(nvFatbinAddCubin(handle, cubin.data(), cubin.size(), "80", "answer.cu"));
  // The last argument holds ptxas options, which the driver applies when it compiles the PTX.
  CHECK(nvFatbinAddPTX(handle, ptx.data(), ptx.size(), "80", "answer.cu", "-maxrregcount=32"));

  std::size_t size = 0;
  CHECK(nvFatbinSize(handle, &size));
  std::string fatbin(size, '\0');
  CHECK(nvFatbinGet(handle, fatbin.data()));
  CHECK(nvFatbinDestroy(&handle));
  return fatbin;
}

static std::string compile_and_pack(const char* source) {
  nvrtcProgram program = nullptr;
  const char* options[] = {"-arch=sm_80"};
  CHECK(nvrtcCreateProgram(&program, source, "answer.cu", 0, nullptr, nullptr));
  CHECK(nvrtcCompileProgram(program, 1, options));

  std::size_t size = 0;
  CHECK(nvrtcGetCUBINSize(program, &size));
  std::string cubin(size, '\0');
  CHECK(nvrtcGetCUBIN(program, cubin.data()));
  CHECK(nvrtcGetPTXSize(program, &size));
  std::string ptx(size, '\0');
  CHECK(nvrtcGetPTX(program, ptx.data()));
  CHECK(nvrtcDestroyProgram(&program));
  return pack(cubin, ptx);
}

int main() {
  const std::string fatbin =
      compile_and_pack(R"(extern "C" __global__ void answer(int* out) { *out = 6 * 7; })");
  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) != cudaSuccess || gpus == 0) {
    std::printf("No GPU, so the %zu packed bytes were not run.\n", fatbin.size());
    return 77;
  }

  cudaLibrary_t library = nullptr;
  cudaKernel_t kernel = nullptr;
  CHECK(cudaLibraryLoadData(&library, fatbin.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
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

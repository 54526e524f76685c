// Prints the median milliseconds to load a zstd fatbin, and to unpack and load a solid pack.
#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "k.fatbin.h"
#include "zstd.fatbin.h"

namespace {

void check(CUresult result) {
  if (result != CUDA_SUCCESS) {
    std::fprintf(stderr, "CUDA error %d\n", result);
    std::exit(1);
  }
}

template <typename Load>
double milliseconds(const Load& load) {
  CUmodule module = nullptr;
  const auto start = std::chrono::steady_clock::now();
  load(module);
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  check(cuModuleUnload(module));
  return time.count();
}

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

}  // namespace

int main() {
  CUcontext context = nullptr;
  int major = 0;
  int minor = 0;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxSetCurrent(context));
  check(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 0));
  check(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 0));

  std::vector<double> plain;
  std::vector<double> solid;
  for (int round = 0; round < 31; ++round) {
    plain.push_back(
        milliseconds([](CUmodule& module) { check(cuModuleLoadData(&module, zstd_fatbin)); }));
    solid.push_back(milliseconds([&](CUmodule& module) {
      void* fatbin = k_fatbin_unpack((major * 10) + minor, nullptr);
      check(cuModuleLoadData(&module, fatbin));
      std::free(fatbin);
    }));
  }
  std::printf("%f %f\n", median(plain), median(solid));
}

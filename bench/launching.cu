// Prints the microseconds of a launch with <<<>>> and of a typed one, in a line for each case.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "kernels.fatbin.hpp"
#include "kernels/launching.cu"

namespace {

void require(cudaError_t result) {
  if (result != cudaSuccess) {
    std::fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(result));
    std::exit(1);
  }
}

// A batch fits the driver's queue, so this is the host's time and not the GPU's.
template <typename Launch>
double time_batch(Launch launch) {
  const int count = 200;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < count; ++i) {
    launch();
  }
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
  return time.count() / count;
}

double median(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

}  // namespace

int main() {
  float* x = nullptr;
  cudaStream_t own = nullptr;
  require(cudaMalloc(&x, 32 * sizeof(float)));
  require(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
  const auto typed = kernels_module().kernel<void(Params, float*)>("scale");
  const Params params{1, 32};

  const auto compare = [&](const char* name, int shared_bytes, cudaStream_t stream) {
    std::vector<double> times[2];
    // Each goes first in every other round.
    for (int turn = 0; turn < 600; ++turn) {
      if (turn % 4 == 0 || turn % 4 == 3) {
        times[0].push_back(time_batch([&] { scale<<<1, 32, shared_bytes, stream>>>(params, x); }));
      } else {
        times[1].push_back(time_batch([&] { typed({1, 32, shared_bytes, stream}, params, x); }));
      }
    }
    std::printf("%.4f %.4f %s\n", median(times[0]), median(times[1]), name);
  };
  compare("on the default stream", 0, nullptr);
  compare("on its own stream", 0, own);
  compare("with dynamic shared memory", 1024, own);
}

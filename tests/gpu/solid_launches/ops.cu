// A library whose entry points each give the number of failures.
#include <fatbin_solid.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <vector>

#include "ops.h"

#define ENTRY extern "C" __attribute__((visibility("default")))

namespace {

struct Module {
  const Call* calls;
  const void* kernel;
};
Module modules[100];
int module_count;
int call_count;

int fails(const char* what, bool works) {
  if (!works) {
    std::printf("failed: %s (%s)\n", what, cudaGetErrorName(cudaGetLastError()));
  }
  return works ? 0 : 1;
}

}  // namespace

static __device__ int spare = 99;
static __global__ void one(int* value) { *value = 1; }

const void* other_kernel() { return reinterpret_cast<const void*>(one); }
const void* other_variable() { return &spare; }

void add_module(const Call* calls, int count, const void* kernel) {
  modules[module_count++] = {calls, kernel};
  call_count = count;
  // This runs in the static constructor of a module, while later ones are not yet registered.
  const char* period = std::getenv("IN_CONSTRUCTORS");
  if (period != nullptr && module_count % std::atoi(period) == 0) {
    std::printf("constructor: %d\n", int{calls[0].works()});
  }
}

ENTRY int calls() {
  int failures = fails("enough modules", call_count <= module_count);
  for (int index = 0; index < call_count; ++index) {
    const Call& call = modules[index].calls[index];
    failures += fails(call.name, call.works());
  }
  return failures;
}

ENTRY int launch() { return fails("launch", modules[0].calls[0].works()); }

// Half of the threads meet at the same modules, and the others go their own ways.
ENTRY int threads() {
  std::atomic<int> failures{0};
  std::vector<std::thread> all;
  for (int number = 0; number < 16; ++number) {
    all.emplace_back([&, number] {
      for (int step = 0; step < module_count; ++step) {
        const int index = (step + (number % 2 * number * 5)) % module_count;
        failures += fails("thread", modules[index].calls[0].works());
      }
    });
  }
  for (std::thread& thread : all) {
    thread.join();
  }
  return failures;
}

ENTRY int templates() {
  const int own = launch_only_in_second();
  const int second = launch_in_second();
  const int first = launch_in_first();
  // CUDA 12 by itself takes either instance.
  const bool is_right = first == 1 || (first == 2 && CUDART_VERSION < 13000);
  return fails("templates", own == 20 && is_right && first == second);
}

ENTRY int unfit() {
  return fails("no image", launch_unfit() == -cudaErrorNoKernelImageForDevice) + launch();
}

ENTRY int managed_on_host() { return fails("managed", managed_works(true)); }
ENTRY int managed_on_gpu() { return fails("managed", managed_works(false)); }

ENTRY int load_all() { return fatbin_load_all(); }
ENTRY const void* last_kernel() { return modules[module_count - 1].kernel; }

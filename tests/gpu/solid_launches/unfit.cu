#include "ops.h"

static __global__ void unfit(int* value) { *value = 1; }

int launch_unfit() {
  return result_of([](int* value) { unfit<<<1, 1>>>(value); });
}

#define MODULE 2
#include "ops.h"
#include "stamp.cuh"

static __global__ void own(int* value) { *value = 20; }

int launch_in_second() {
  return result_of([](int* value) { stamp<<<1, 1>>>(value); });
}

int launch_only_in_second() {
  return result_of([](int* value) { own<<<1, 1>>>(value); });
}

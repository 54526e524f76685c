#define MODULE 1
#include "ops.h"
#include "stamp.cuh"

int launch_in_first() {
  return result_of([](int* value) { stamp<<<1, 1>>>(value); });
}

#include "ops.h"

static __managed__ int managed = 5;

static __global__ void add(int* value) { *value = managed += 37; }

bool managed_works(bool on_host_first) {
  const int more = on_host_first ? (managed += 1) - 5 : 0;
  return result_of([](int* value) { add<<<1, 1>>>(value); }) == 42 + more && managed == 42 + more;
}

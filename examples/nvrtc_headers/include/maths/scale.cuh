#pragma once

#include "maths/factor.cuh"

template <typename T>
__device__ T scale(T x) {
  return factor * x;
}

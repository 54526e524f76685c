// A library for ctypes, which links no CUDA library.
#include <cstdio>

#include "features.fatbin.hpp"

extern "C" int add(int* out, int amount, fatbin::Stream stream) try {
  static const auto kernel = features_module().kernel<void(int*, int)>("add");
  kernel({1, 1, 0, stream}, out, amount);
  return 0;
} catch (const fatbin::Error& error) {
  std::puts(error.what());
  return 1;
}

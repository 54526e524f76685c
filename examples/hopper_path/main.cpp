// The host code is the same for both paths, since the driver picks the image for its GPU.
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cstdio>
#include <numeric>

#include "reverse.fatbin.hpp"

struct Data {
  int numbers[256];
  bool used_bulk_copy;
};

int main() try {
  Data* data = nullptr;
  if (cudaMallocManaged(reinterpret_cast<void**>(&data), sizeof(Data)) != cudaSuccess) {
    std::puts("No GPU, so the kernel was not run.");
    return 77;
  }
  std::iota(std::begin(data->numbers), std::end(data->numbers), 0);
  auto reverse = reverse_module().kernel<void(int*, bool*)>("reverse");
  reverse({1, 256}, data->numbers, &data->used_bulk_copy);
  cudaDeviceSynchronize();

  const bool right = data->numbers[0] == 255 &&
                     std::is_sorted(std::rbegin(data->numbers), std::rend(data->numbers));
  std::printf("The %s path is %s.\n", data->used_bulk_copy ? "Hopper" : "portable",
              right ? "right" : "wrong");
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

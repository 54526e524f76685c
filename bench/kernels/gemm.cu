// A tiled matrix product with a fused activation, as kernel libraries instantiate by the hundred.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

enum Activation { none, relu, gelu, silu, clamp };

template <Activation kind>
__device__ float activate(float x) {
  switch (kind) {
    case relu:
      return fmaxf(x, 0);
    case gelu:
      return 0.5F * x * (1 + erff(x * 0.70710678F));
    case silu:
      return x / (1 + expf(-x));
    case clamp:
      return fminf(fmaxf(x, -6), 6);
    default:
      return x;
  }
}

// A block of 16 by 16 threads computes `rows` by `columns` results. `depth` is a multiple of 16.
template <typename Element, int rows, int columns, Activation kind>
__global__ void __launch_bounds__(256)
    gemm(const Element* a, const Element* b, Element* c, int height, int width, int depth) {
  __shared__ float left[rows][17];
  __shared__ float right[16][columns + 1];
  const int x = threadIdx.x, y = threadIdx.y;
  const int top = blockIdx.y * rows + y, first = blockIdx.x * columns + x;
  float sums[rows / 16][columns / 16] = {};
  for (int start = 0; start < depth; start += 16) {
    for (int i = 0; i < rows; i += 16) {
      left[y + i][x] = top + i < height ? float(a[(top + i) * depth + start + x]) : 0.0F;
    }
    for (int j = 0; j < columns; j += 16) {
      right[y][x + j] = first + j < width ? float(b[(start + y) * width + first + j]) : 0.0F;
    }
    __syncthreads();
    for (int k = 0; k < 16; ++k) {
      for (int i = 0; i < rows / 16; ++i) {
        for (int j = 0; j < columns / 16; ++j) {
          sums[i][j] += left[y + 16 * i][k] * right[k][x + 16 * j];
        }
      }
    }
    __syncthreads();
  }
  for (int i = 0; i < rows / 16; ++i) {
    for (int j = 0; j < columns / 16; ++j) {
      if (top + 16 * i < height && first + 16 * j < width) {
        c[(top + 16 * i) * width + first + 16 * j] = Element(activate<kind>(sums[i][j]));
      }
    }
  }
}

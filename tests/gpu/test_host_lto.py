from support.gpu import hopper
from support.programs import wrapped_nvcc
from support.tools import run, write

# Both sources get the same device code, but each must have a counter of its own.
COUNTER = """static __device__ int counter;
int {0}(int step) {{
  int value = -100;
  cudaMemcpyFromSymbol(&value, counter, sizeof value);
  value += step;
  cudaMemcpyToSymbol(counter, &value, sizeof value);
  return value;
}}
"""
MAIN = """#include <cstdio>
int a(int), b(int);
__global__ void kernel(int* out) { *out = 7; }
int main() {
  int* out;
  cudaMallocManaged(&out, sizeof *out);
  kernel<<<1, 1>>>(out);
  cudaDeviceSynchronize();
  a(1);
  b(10);
  std::printf("%d %d %d", *out, a(0), b(0));
}
"""


def test_modules_stay_apart_with_and_without_host_lto():
    hopper()
    sources = [write(f"{name}.cu", COUNTER.format(name)) for name in "ab"]
    nvcc = wrapped_nvcc()
    for options in ([], ["-Xcompiler=-flto"]):
        run(nvcc, "-arch=sm_90", *options, *sources, write("main.cu", MAIN), "-o", "app")
        assert run("./app").stdout == "7 1 10"

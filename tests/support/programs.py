"""Whole CUDA programs that a compiler builds with our tool in place of fatbinary."""

import re

from support.tools import PREFIX, run, toolkit, write

MAIN = """#include <cstdio>
__device__ int triple(int);
__global__ void kernel(int* out) { *out = triple(14); }
int main() {
  int* out;
  int result = 0;
  if (cudaMalloc(&out, sizeof result) != cudaSuccess) return 77;
  kernel<<<1, 1>>>(out);
  cudaMemcpy(&result, out, sizeof result, cudaMemcpyDeviceToHost);
  std::printf("%d %s\\n", result, cudaGetErrorName(cudaGetLastError()));
}
"""
TRIPLE = "__device__ int triple(int x) { return 3 * x; }\n"

# The options, and whether the two files are compiled apart.
FLOWS = {
    "whole": ("-arch=sm_90", False),
    "ptx": ("-gencode=arch=compute_80,code=compute_80", False),
    "debug": ("-arch=sm_90 -G", False),
    "lineinfo": ("-arch=sm_90 -lineinfo", False),
    "90a": ("-arch=sm_90a", False),
    "100f": ("-arch=sm_100f", False),
    "array": ("-arch=sm_90 -Xfatbin=--no-asm --compress-mode=size", False),
    "separate": ("-arch=sm_90", True),
    "separate-array": ("-arch=sm_90 -Xfatbin=--no-asm", True),
    "separate-debug": ("-arch=sm_90 -G", True),
    "reloc-ptx": ("-arch=sm_90 -reloc-ptx", True),
    "lto": ("-arch=sm_90 -dlto", True),
}


def wrapped_nvcc(real=None):
    """The recipe of the docs, plus a record of each call that reaches our tool."""
    real = real or toolkit()
    run(PREFIX / "libexec/fatbin/wrap-toolkit", real, "cuda")
    spy = write("cuda/fatbin/placeholder", "").with_name("fatbinary")
    ours = spy.resolve()
    spy.unlink()
    log = spy.parents[2] / "calls"
    write(spy, f'#!/bin/sh\necho "$@" >> "{log}"\nexec "{ours}" "$@"\n').chmod(0o755)
    # Toolkits made of wheels keep libnvvm where nvcc's own link does not look.
    if not (real / "nvvm/lib64").exists():
        nvvm = spy.parents[1] / "nvvm"
        nvvm.unlink()
        nvvm.mkdir()
        for entry in (real / "nvvm").iterdir():
            (nvvm / entry.name).symlink_to(entry)
        (nvvm / "lib64").symlink_to(real / "lib64")
    return spy.parents[1] / "bin/nvcc"


def build_program(nvcc, flow):
    """Builds ./app in steps, and returns what the steps printed."""
    options, separate = FLOWS[flow]
    options = options.split()
    if not separate:
        compiled = run(nvcc, *options, "-c", write("main.cu", MAIN + TRIPLE))
        return compiled.output + run(nvcc, *options, "main.o", "-o", "app").output
    sources = [write("main.cu", MAIN), write("triple.cu", TRIPLE)]
    log = run(nvcc, *options, "-dc", *sources).output
    log += run(nvcc, *options, "-dlink", "main.o", "triple.o", "-o", "link.o").output
    objects = ["main.o", "triple.o", "link.o"]
    return log + run(nvcc, "--no-device-link", *objects, "-o", "app").output


def listed_images(listing):
    return re.findall(r"sm_\w+\.\w+$", listing, re.MULTILINE)

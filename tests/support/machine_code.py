"""The instructions in a file, and kernels that give ptxas some work."""

import shutil
from pathlib import Path

from support.container import sections
from support.tools import fatbin, read


def code_of(cubin):
    return {name: data for name, data in sections(cubin) if name.startswith(".text.")}


def machine_code(file, arch):
    """For each module of a file, in any order."""
    shutil.rmtree("images", ignore_errors=True)
    paths = fatbin("extract", file, "--kind=cubin", f"--arch={arch}", "-o", "images").stdout
    modules = [sorted(code_of(read(Path(path))).items()) for path in paths.splitlines()]
    return sorted(module for module in modules if module)


def busy_kernels(count, seed=0):
    return "".join(
        f"""extern "C" __global__ void busy{seed}_{number}(float* x, int n) {{
          float v[{8 + number}];
          for (int i = 0; i < {8 + number}; ++i) v[i] = sinf(x[i * n + threadIdx.x]);
          __syncthreads();
          for (int i = 0; i < {8 + number}; ++i) x[i] = v[i] / v[{7 + number} - i] + {seed};
        }}\n"""
        for number in range(count)
    )

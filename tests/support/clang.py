"""What clang builds for the GPU tests, and how it reaches a machine without clang."""

import shutil

from support.front_ends import CARRIED, TRIPLE, llvm
from support.project import Project
from support.tools import PREFIX, ROOT, dependency, program, read, run, toolkit, write

TOOLKITS = ["13.0", "12.9"]

ROOTS = 'extern "C" __global__ void roots(float* x) { x[threadIdx.x] = sqrtf(x[threadIdx.x]); }\n'
# 3 * (2 * x) + 6, of which LLVM IR triples and nvcc doubles.
MIXED = """extern "C" __device__ int triple(int);
__device__ int twice(int);
static __device__ int bias = 6;
extern "C" __global__ void call(int* x) { *x = triple(twice(*x)) + bias++; }
"""
TWICE = "__device__ int twice(int x) { return 2 * x; }\n"
MODULES = """add_fatbin(cubin SOURCES roots.cu COMPILER clang ARCHITECTURES 90-real)
add_fatbin(ptx SOURCES roots.cu COMPILER clang ARCHITECTURES 90-virtual)
add_fatbin(debug SOURCES roots.cu COMPILER clang ARCHITECTURES 90-virtual DEBUG)
add_fatbin(twice SOURCES twice.cu COMPILER nvcc ARCHITECTURES 90-real RELOCATABLE)
add_fatbin(mixed SOURCES mixed.cu triple.ll COMPILER clang ARCHITECTURES 90-real
  LINK_LIBRARIES twice)"""


def clang(version=22):
    return f"-DFATBIN_CLANG={program(f'clang++-{version}')}"


def cuda_path(release):
    return toolkit() if release == "13.0" else dependency(f"cuda-{release}/targets/x86_64-linux")


def build_whole_program(release, output, version=22):
    """The recipe of docs/troubleshooting.md. Returns the commands that clang ran."""
    # clang always includes these. Only cuRAND has the first, and CUDA 13 lacks the second.
    for header in ("curand_mtgp32_kernel.h", "texture_fetch_functions.h"):
        write(f"empty/{header}", "")
    example = ROOT / "examples/nvcc_program"
    source = write("whole.cu", read(example / "main.cu") + read(example / "maths.cu"))
    root = cuda_path(release)
    return run(
        program(f"clang++-{version}"),
        *("-v", "-B", PREFIX / "libexec/fatbin", f"--cuda-path={root}", "-idirafter", "empty"),
        *("-isystem", root / "include"),
        *("--cuda-gpu-arch=sm_90", "--cuda-include-ptx=all", "-O2", source, "-o", output),
        *(f"-L{root}/lib", f"-L{root}/lib64", "-lcudart_static", "-s"),
    ).stderr


def build_modules(folder):
    """Returns the project of the example, with further fatbins."""
    project = Project(folder / "clang").copy_example("clang")
    sources = {"roots.cu": ROOTS, "mixed.cu": MIXED, "twice.cu": TWICE, "triple.ll": TRIPLE}
    for name, text in sources.items():
        project.write(name, text)
    project.edit("CMakeLists.txt", "enable_testing()", MODULES)
    assert "Warning" not in project.configure(clang(), llvm(19))
    assert "warning" not in project.build()
    return project


def build_for_the_gpu(folder):
    results = folder / "results"
    results.mkdir()
    project = build_modules(folder)
    for name in ("with_clang", "cubin.fatbin", "ptx.fatbin", "debug.fatbin", "mixed.fatbin"):
        shutil.copy(project.file(name), results)
    for release in TOOLKITS:
        assert "libexec/fatbin/fatbinary" in build_whole_program(
            release, results / f"whole-{release}"
        )
    return results


def built_or_carried(folder):
    if (CARRIED / "clang").exists() and not shutil.which("clang++-22"):
        return CARRIED / "clang"
    return build_for_the_gpu(folder)

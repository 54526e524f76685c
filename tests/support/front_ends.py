"""Projects that need LLVM or tileiras, and how their results reach a machine that lacks both."""

import shutil

from support.project import Project
from support.tools import ROOT, dependency, program

LLVM_VERSIONS = [14, 19]
CARRIED = ROOT / "build-carried"

HEAD = """target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
"""
# x[thread] = sqrtf(x[thread]), and a kernel that calls a function from another file.
ROOTS = (
    HEAD
    + """declare float @__nv_sqrtf(float)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
define ptx_kernel void @roots(float* %x) {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %at = getelementptr float, float* %x, i32 %thread
  %value = load float, float* %at
  %root = call float @__nv_sqrtf(float %value)
  store float %root, float* %at
  ret void
}
"""
)
TRIPLE = HEAD + "define i32 @triple(i32 %x) {\n  %y = mul i32 %x, 3\n  ret i32 %y\n}\n"
CALLER = """extern "C" __device__ int triple(int);
extern "C" __global__ void call(int* x) { *x = triple(*x); }
"""


def llvm(version):
    return f"-DLLVM_ROOT={program(f'llc-{version}').resolve().parents[1]}"


def tileiras(toolkit="cuda-newest"):
    return f"-DFATBIN_TILEIRAS={dependency(f'{toolkit}/bin/tileiras')}"


def build_for_the_gpu(folder):
    """Builds all that the GPU tests run of these front ends, and returns the folder with it."""
    results = folder / "results"
    results.mkdir()
    tile = Project(folder / "tile").copy_example("tile_ir")
    tile.configure(tileiras())
    tile.build()
    shutil.copy(tile.file("tile_ir"), results)
    for version in LLVM_VERSIONS:
        project = Project(folder / f"llvm{version}").copy_example("llvm_ir")
        for name, text in (("roots.ll", ROOTS), ("triple.ll", TRIPLE), ("caller.cu", CALLER)):
            project.write(name, text)
        project.edit(
            "CMakeLists.txt",
            "enable_testing()",
            """add_fatbin(cubin SOURCES roots.ll ARCHITECTURES 90-real)
            add_fatbin(ptx SOURCES roots.ll ARCHITECTURES 90-virtual)
            add_fatbin(mixed SOURCES caller.cu triple.ll COMPILER nvrtc ARCHITECTURES 90-real)""",
        )
        project.configure(llvm(version))
        project.build()
        for name in ("llvm_ir", "cubin.fatbin", "ptx.fatbin", "mixed.fatbin"):
            shutil.copy(project.file(name), results / f"{version}-{name}")
    return results


def built_or_carried(folder):
    return CARRIED if CARRIED.exists() and not shutil.which("llc-19") else build_for_the_gpu(folder)

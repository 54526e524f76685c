"""Programs run after `assemble`, `shrink --strip`, and a link past 2 GiB."""

import pytest

from support.gpu import hopper
from support.large import assert_is_large, define_large_library
from support.programs import MAIN, TRIPLE
from support.tools import fatbin, nvcc, run, write

RIGHT = "42 cudaSuccess\n"
NO_JIT = {"CUDA_DISABLE_PTX_JIT": 1, "CUDA_CACHE_DISABLE": 1}
BALLAST = (
    "__device__ int ballast[200000] = {1};\n__global__ void use(int* x) { *x = ballast[*x]; }\n"
)


def build(*options):
    apart = "-rdc=true" in options
    files = [write("main.cu", MAIN + TRIPLE * (not apart)), write("b.cu", BALLAST + TRIPLE * apart)]
    nvcc(*options, *files, "-o", "app")


@pytest.mark.parametrize(
    "code, options, solid",
    [
        ("compute_80", [], False),
        ("compute_80", ["-Xcompiler=-no-pie,-fno-pie"], False),
        ("compute_80", ["-rdc=true"], False),
        ("[sm_80,compute_80]", ["-rdc=true"], False),
        ("[sm_80,compute_80]", [], True),
    ],
)
def test_assembled_program_needs_no_jit(code, options, solid):
    hopper()
    build(f"-gencode=arch=compute_80,code={code}", *options)
    if solid:
        assert "stay out" not in fatbin("shrink", "app", "--solid", "--in-place").stdout
    assert run("./app").stdout == RIGHT
    assert run("./app", env=NO_JIT, status=None).stdout != RIGHT
    fatbin("assemble", "app", "--gpu=native", "--in-place")
    for loading in ("LAZY", "EAGER"):
        assert run("./app", env={**NO_JIT, "CUDA_MODULE_LOADING": loading}).stdout == RIGHT
    fatbin("shrink", "app", "--gpu=native", "--in-place")
    run("strip", "app")
    assert run("./app", env=NO_JIT).stdout == RIGHT


@pytest.mark.parametrize("flag, what", [("-lineinfo", "lineinfo"), ("-G", "debug")])
@pytest.mark.parametrize("more", [[], ["-rdc=true"]])
def test_stripped_program_runs(flag, what, more):
    hopper()
    build("-arch=sm_90", flag, *more)
    fatbin("shrink", "app", f"--strip={what}", "--in-place")
    for env in (NO_JIT, {"CUDA_FORCE_PTX_JIT": 1}):
        assert run("./app", env=env).stdout == RIGHT
    assert RIGHT in run("compute-sanitizer", "--error-exitcode=1", "./app").stdout


def test_library_past_2_gib_runs(project):
    hopper()
    define_large_library(project, "shrink_fatbins(ops GPUS 90)")
    project.build()
    assert_is_large(project.file("libops.so"))
    assert run(project.file("app")).stdout == RIGHT

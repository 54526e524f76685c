"""The table of `check`, and what it finds by comparing images and modules."""

import json

import pytest

from support.libraries import as_json
from support.samples import compiled, packed
from support.tools import dependency, fatbin, nvcc, refusal, run, write

STUBS = {
    "trap": "__trap();",
    "fail": 'assert(!"needs Hopper");',
    "nothing": "",
    "complain": 'printf("%d is too old\\n", 80); __trap();',
    "call": "give_up(__LINE__);",
    "once": 'if (blockIdx.x == 0 && threadIdx.x == 0) printf("no\\n"); asm volatile("brkpt;");',
}
SOURCE = """#include <cassert>
#include <cstdio>
static __device__ __noinline__ void give_up(int line) { printf("line %d\\n", line); __trap(); }
extern "C" __global__ void always_empty() {}
extern "C" __global__ void small(int* x) { if (__CUDA_ARCH__ > 0) *x = 1; }
extern "C" __global__ void checks(int* x) { assert(*x == __CUDA_ARCH__); }
""" + "".join(
    f"""extern "C" __global__ void {name}(int* x) {{
    #if __CUDA_ARCH__ == 900
      x[threadIdx.x] += 2;
    #else
      {stub}
    #endif
    }}\n"""
    for name, stub in STUBS.items()
)


def test_table_json_and_no_jit():
    packed("a.fatbin", "elf:80", "ptx:90")
    packed("b.fatbin", "elf:90")
    words = ["check", "a.fatbin", "b.fatbin", "--gpu=86,90"]
    result = fatbin(*words, status=1)
    assert [line.split("  ")[0] for line in result.stdout.splitlines()[:3]] == [
        "sm_86",
        "machine code",
        "nothing",
    ]
    assert "from PTX      a.fatbin" in result.stdout and "fatbin assemble --gpu 90" in result.stdout
    assert "b.fatbin: sm_86 has no usable image" in result.stderr
    answer = json.loads(fatbin(*words, "--json", status=1).stdout)
    assert not answer["passed"] and [len(file["failures"]) for file in answer["files"]] == [0, 1]
    assert answer["files"][0]["gpus"] == {"86": "machine-code", "90": "jit"}
    fatbin("check", "a.fatbin", "--gpu=86", "--no-jit")
    assert "sm_90 waits for the driver" in refusal("check", "a.fatbin", "--gpu=90", "--no-jit")
    assert "needs the GPUs" in refusal("check", "a.fatbin", "--no-jit")


@pytest.mark.parametrize(
    "gpu, code, options",
    [
        (75, "sm", []),
        (86, "sm", ["-rdc=true"]),
        (80, "compute", []),
        (100, "sm", []),
        (120, "sm", []),
    ],
)
def test_hollow_kernels(gpu, code, options):
    targets = [
        f"-gencode=arch=compute_{gpu},code={code}_{gpu}",
        "-gencode=arch=compute_90,code=sm_90",
    ]
    file = compiled("fatbin", "-fatbin", *targets, *options, source=SOURCE)
    (report,) = as_json("check", file, f"--gpu={gpu},90")["files"]
    assert {(one["name"], one["gpu"]) for one in report["hollow"]} == {
        (name, str(gpu)) for name in STUBS
    }
    assert "6 hollow kernels" in refusal("check", file, "--no-stubs")
    fatbin("check", file, "--gpu=90", "--no-stubs")


@pytest.mark.parametrize("gpu, options", [(70, []), (75, ["-G"])])
def test_lone_trap_for_volta_and_for_a_debugger(gpu, options):
    source = "__global__ void k(int* x) {\n#if __CUDA_ARCH__ == 900\n*x = 1;\n"
    source += "#else\n__trap();\n#endif\n}"
    targets = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in (gpu, 90)]
    run(dependency("cuda-12.9/bin/nvcc"), "-fatbin", *targets, *options, write("k.cu", source))
    assert "1 hollow kernel" in refusal("check", "k.fatbin", f"--gpu={gpu}", "--no-stubs")


def test_kernel_that_only_prints_everywhere_is_not_hollow():
    source = """#include <cstdio>
        __global__ void hello() { printf("%d\\n", (blockIdx.x * blockDim.x + threadIdx.x) << 2); }
        __global__ void guard(int n) { if (blockIdx.x * blockDim.x > n) __trap(); }"""
    targets = ["-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=compute_90"]
    fatbin("check", compiled("fatbin", "-fatbin", *targets, source=source), "--no-stubs")


def test_template_for_different_gpus():
    template = "template <class T> __global__ void fill(T* x) { *x = 1; }\n"
    for name, archs in (("a", [80, 90]), ("b", [90]), ("c", [80, 90])):
        source = write(f"{name}.cu", template + f"void {name}() {{ fill<<<1, 1>>>((int*)0); }}")
        nvcc(
            "-c",
            "-Xcompiler=-fPIC",
            *(f"-gencode=arch=compute_{n},code=sm_{n}" for n in archs),
            source,
        )
    run("ar", "rcs", "uneven.a", "a.o", "b.o")
    run("ar", "rcs", "even.a", "a.o", "c.o")
    assert "fill<int>(int*) for different sets of GPUs" in fatbin("check", "uneven.a").stdout
    assert as_json("check", "uneven.a", "--gpu=80,90")["files"][0]["uneven"] == ["_Z4fillIiEvPT_"]
    for words in (["even.a"], ["uneven.a", "--gpu=90"]):
        assert as_json("check", *words)["files"][0]["uneven"] == []

"""Everything that works without shrink_fatbins(SOLID) works with it. See solid_launches/."""

import os
import re
import sys
import zipfile

import pytest

from support.front_ends import CARRIED
from support.gpu import gpu, hopper
from support.loader import LAUNCH_FLAVOURS, OLDER_BUILDS, build_launches, is_solid
from support.tools import absent, fatbin, nvcc, program, run, toolkit, write

BUILDS = [(flavour, None) for flavour in LAUNCH_FLAVOURS] + OLDER_BUILDS


@pytest.mark.parametrize(("flavour", "cuda"), BUILDS)
def test_launches(flavour, cuda):
    hopper()
    folder = build_launches(flavour, cuda)
    assert all(is_solid(folder / name) for name in ("libops.so", "separate", "managed", "lto"))
    failures = []

    def expect(output, name, *words, **env):
        result = run(folder / name, *words, status=None, env={"LD_LIBRARY_PATH": folder, **env})
        if (result.returncode, result.output) != (0, output):
            failures.append(f"{name} {words} {env} gave {result.returncode}: {result.output}")

    expect("", "host", "calls")
    expect("", "host", "calls", CUDA_MODULE_LOADING="EAGER")
    expect("", "host", "launch", "load_all", "calls", CUDA_FORCE_PTX_JIT=1)
    expect("", "host", "unfit", "templates", "threads")
    # Even without SOLID, the static runtime of CUDA 12 fails on a module registered after a launch.
    period = 80 if cuda and flavour == "static" else 20
    expect("constructor: 1\n" * (80 // period), "host", "launch", IN_CONSTRUCTORS=period)
    expect("", "host", "eager", "calls")
    expect("closed\n" * 2, "host", "reopen", "launch", "reopen", "calls")
    expect("", "host", "managed_on_host")
    expect("", "host", "launch", "managed_on_host")
    expect("", "host", "launch", "managed_on_gpu")
    expect("", "host", "fork", "launch")
    expect("", "host", "fork", "launch", FATBIN_LOAD_ALL=1)
    if flavour == "shared":
        expect("handed over: ran\n", "host", "hand over")
        expect("handed over: ran\n", "host", "hand over", "calls", "threads", FIRST="start")
        expect("", "host", "managed_on_host", FIRST="start")
        expect("", "host", "managed_on_gpu", FIRST="start")
        for delay in range(0, 400, 40):
            expect("", "host", "launch", FIRST=delay)
    for name in ("separate", "managed", "nested", "lto"):
        expect("42\n", name)
    expect("42\n", "separate", CUDA_MODULE_LOADING="EAGER")
    expect("42\n", "separate", CUDA_FORCE_PTX_JIT=1)
    assert not failures, "\n".join(failures)

    if flavour == "static":
        assert "modules loaded: 1;" in fatbin("check", folder / "separate", "--load").stdout
        fatbin("shrink", folder / "separate", "--gpu=90", "-o", "pruned")
        assert run("./pruned").stdout == "42\n"


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_tools_find_the_kernel_and_its_line(runtime):
    gpu()
    source = write(
        "faulty.cu",
        """__device__ int ballast[90000] = {1};
        __global__ void faulty(int* out) {
          *out = ballast[threadIdx.x];
        }
        int main(int count, char**) {
          int* out = nullptr;
          if (count == 1) cudaMalloc(&out, 4);
          faulty<<<1, 1>>>(out);
          return cudaDeviceSynchronize();
        }""",
    )
    nvcc(
        "-G", "-arch=native", "-Xfatbin=--compress=false", f"-cudart={runtime}", source, "-o", "app"
    )
    fatbin("shrink", "app", "--solid", "--in-place")
    assert is_solid("app")
    env = {"LD_LIBRARY_PATH": f"{toolkit()}/lib64:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    report = run(program("compute-sanitizer"), "./app", "fail", status=None, env=env).output
    assert re.search(r"at faulty\(int \*\).* in .*faulty.cu:3", report), report
    commands = ["-ex=set cuda break_on_launch application", "-ex=run", "-ex=kill"]
    report = run(program("cuda-gdb"), "-batch", *commands, "./app", status=None, env=env).output
    assert re.search(r"faulty<<<.* at .*faulty.cu:3", report), report
    report = run(
        program("ncu"), "--page=source", "--print-source=cuda,sass", "./app", status=None, env=env
    ).output
    if "ERR_NVGPUCTRPERM" not in report:
        assert "faulty.cu" in report, report
    print(report[:1000])


def test_setuptools_example():
    gpu()
    wheels = list(CARRIED.glob("setuptools/*.whl"))
    if not wheels:
        absent("this needs the wheel of 'scripts/gpu-tests.sh --prepare'")
    zipfile.ZipFile(wheels[0]).extractall("site")
    script = """import ops, random
numbers = random.Random(1).sample(range(-10**12, 10**12), 1500)
print(ops.sort(numbers) == sorted(numbers))"""
    assert run(sys.executable, "-c", script, env={"PYTHONPATH": "site"}).stdout == "True\n"


def test_example(project):
    gpu()
    project.copy_example("shrink_solid").build()
    result = run("ctest", "--test-dir", project.binary, env={"FATBIN_REQUIRE_GPU": 1})
    assert "100% tests passed" in result.stdout and "ops.load" in result.stdout

"""Everything that works without shrink_fatbins(SOLID) works with it. See solid_launches/."""

import pytest

from support.gpu import gpu, hopper
from support.lazy import LAUNCH_FLAVOURS, OLDER_BUILDS, build_launches
from support.tools import fatbin, run

BUILDS = [(flavour, None) for flavour in LAUNCH_FLAVOURS] + OLDER_BUILDS


@pytest.mark.parametrize(("flavour", "cuda"), BUILDS)
def test_launches(flavour, cuda):
    hopper()
    folder = build_launches(flavour, cuda)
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
    expect("closed\n" * 2, "host", "reopen", "launch", "reopen", "calls")
    expect("", "host", "managed_on_host")
    expect("", "host", "launch", "managed_on_host")
    expect("", "host", "launch", "managed_on_gpu")
    expect("", "host", "fork", "launch")
    expect("", "host", "fork", "launch", FATBIN_LOAD_ALL=1)
    if flavour == "shared":
        expect(
            "handed over: error\nhanded over: ran\n", "host", "hand over", "load_all", "hand over"
        )
        expect("handed over: ran\n", "host", "hand over", FATBIN_LOAD_ALL=1)
    for name in ("separate", "managed", "nested", "lto"):
        expect("42\n", name)
    expect("42\n", "separate", CUDA_MODULE_LOADING="EAGER")
    expect("42\n", "separate", CUDA_FORCE_PTX_JIT=1)
    assert not failures, "\n".join(failures)

    if flavour == "static":
        assert "modules loaded: 1;" in fatbin("check", folder / "separate", "--load").stdout
        fatbin("shrink", folder / "separate", "--gpu=90", "-o", "pruned")
        assert run("./pruned").stdout == "42\n"


def test_example(project):
    gpu()
    project.copy_example("shrink_solid").build()
    result = run("ctest", "--test-dir", project.binary, env={"FATBIN_REQUIRE_GPU": 1})
    assert "100% tests passed" in result.stdout and "ops.load" in result.stdout

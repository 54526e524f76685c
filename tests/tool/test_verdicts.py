"""`check` on whole libraries: those that pick per GPU, pruned ones, and budgets."""

import shutil
from pathlib import Path

import pytest

from support.libraries import host_object, library, module
from support.tools import fatbin, refusal, run, write

EMPTY = bytes.fromhex("50ed55ba01001000") + bytes(8)


def shaped(shape):
    """From such as "8*80 90, 2*90": eight containers for both GPUs, and two for one."""
    parts = []
    for part in shape.split(", "):
        count, _, rest = part.partition("*")
        archs, _, kernel = rest.partition(":")
        kernels = {} if kernel == "none" else {kernel or "k": 1}
        parts.append(module(archs, kernels) * int(count))
    return library("k.so", *parts)


@pytest.mark.parametrize(
    "shape, served, unserved",
    [
        ("8*75 80 90, 1*80 90, 1*90", "75,89,90", "70 100"),
        ("3*75, 3*80, 3*90", "75,86,90", "70 100"),
        ("4*80 90, 2*80, 2*90", "80,90", "75"),
        ("8*80 90, 2*90a", "80,90", "75"),
        ("8*75 90, 2*75:Volta_gemm", "75,90", "80"),
        ("8*80 90, 1*90:gemm_forwardCompat_8x4", "80,90", "75"),
        ("300*75 80 90, 5*80, 5*90, 1*100", "75,80,90", "100"),
    ],
)
def test_library_that_picks_per_gpu(shape, served, unserved):
    file = shaped(shape)
    answer = fatbin("check", file, f"--gpu={served}")
    assert "made for other GPUs" in answer.stdout and "ARCHITECTURES" not in answer.output
    for gpu in unserved.split():
        (failure,) = refusal("check", file, f"--gpu={gpu}").splitlines()
        assert "this library is built for sm_" in failure and "ARCHITECTURES" not in failure
    assert "in container" in refusal("check", file, f"--gpu={served}", "--every-container")


@pytest.mark.parametrize(
    "shape, gpu",
    [
        ("20*80 90, 1*80", 90),
        ("20*80 90, 1*90", 80),
        ("20*80 90, 1*90a", 80),
        ("20*80 90, 9*80", 90),
        ("9*80, 9*90", 90),
        ("9*75 80 90 100, 9*80 90, 1*80", 90),
        ("9*80 90, 1*90, 1*75:none", 80),
        ("1*75, 1*80, 1*90", 90),
    ],
)
def test_ordinary_library_needs_every_container(shape, gpu):
    shaped(shape)
    run("ar", "rcs", "k.a", "all.o")
    for file in ("k.so", "k.a"):
        assert f"sm_{gpu} has no usable image in container" in refusal(
            "check", file, f"--gpu={gpu}"
        )


def test_picking_does_not_excuse_an_old_driver():
    file = shaped("8*75 80 90, 1*80 90, 1*90")
    assert "needs a driver for CUDA 13.0" in refusal("check", file, "--gpu=80", "--driver=12.8")


def test_long_lists_of_containers_are_cut():
    library("k.so", (module("80") + module("90")) * 100)
    assert ", and 67 more: cubin sm_80" in refusal("check", "k.so", "--gpu=90")


def test_emptied_containers_pass_with_one_warning():
    one = module("90")
    library("k.so", EMPTY, one, __nv_relfatbin=EMPTY * 5)
    assert "warning" not in fatbin("check", "k.so", "--gpu=90").output
    library("k.so", EMPTY, one, EMPTY * 3, __nv_relfatbin=EMPTY * 5)
    output = fatbin("check", "k.so", "--gpu=90").output
    assert output.count("warning") == 1 and "warning: 3 containers are empty" in output
    assert "no device code" in refusal("check", library("k.so", EMPTY * 2))


def test_size_budget():
    one = module("80 90")
    file, size = host_object("k.o", {".nv_fatbin": one, ".rodata": one}), 2 * len(one)
    for budget in (size, f"{size}B", f"{size / 1000}kB", f"{size / 1e6:.6f} MB", "5GB"):
        assert "of a budget of" in fatbin("check", file, f"--max-size={budget}").stdout
    message = refusal("check", file, f"--max-size={(size - 7) / 1000}kB")
    assert f"({size} bytes), which is 7 B over" in message and "fatbin list --by" in message
    for wrong in ("MB", "40MiB", "40mb", "-1", "1.5", "1.2.3MB", "1e3", "9" * 30):
        assert "--max-size takes" in refusal("check", write("x", one), f"--max-size={wrong}")


def test_picking_among_private_data_does_not_excuse_the_registered_modules():
    """This is cuRAND, once it has been shrunk."""
    private = (module("75") + module("80") + module("90")) * 3
    file = library("k.so", module("90") * 3, module("75 80 90") * 4, **{".data": private})
    fatbin("check", file, "--gpu=90")
    assert "sm_80 has no usable image in container 0" in refusal("check", file, "--gpu=80")


def test_wheels_and_folders():
    Path("env").mkdir()
    both, one = module("80 90"), module("90")
    library("env/both.so", both)
    library("env/one.so", one)
    write("env/notes.txt", "text")
    for is_damaged in (False, True):
        if is_damaged:
            library("env/damaged.so", one[:-64])
        shutil.move(shutil.make_archive("env", "zip", "env"), "env.whl")
        for path in ("env", "env.whl"):
            if is_damaged:
                assert f"{path}/damaged.so" in refusal("check", path, "--gpu=90")
                continue
            size = len(both + one)
            fatbin("check", path, "--gpu=90", f"--max-size={size}")
            assert "1 B over" in refusal("check", path, f"--max-size={size - 1}")
            (failure,) = refusal("check", path, "--gpu=80").splitlines()
            assert f"{path}/one.so: sm_80 has no usable image" in failure
    Path("empty").mkdir()
    assert "no device code" in refusal("check", "empty")

"""`check` on whole libraries: what excuses a module, device links, and budgets."""

import shutil
from pathlib import Path

import pytest

from support.libraries import host_object, library, module, ptx_text, shaped
from support.programs import MAIN, TRIPLE
from support.samples import packed
from support.shrinking import shrink
from support.tools import fatbin, nvcc, refusal, run, write

EMPTY = bytes.fromhex("50ed55ba01001000") + bytes(8)


@pytest.mark.parametrize(
    "shape, soname, served, unserved, evidence",
    [
        ("2*75 80 90, 1*80:k, 1*90:k", "", "80,90", "75 100", "the same kernels from others"),
        ("8*80 90, 2*90a, 1*100f", "", "80,90", "75 100", "only 'a' or 'f' code"),
        ("3*75 80 90, 2*80, 2*90", "libcublas.so.13", "75,86,90", "70 100", "NVIDIA's"),
        ("3*75, 3*90", "libcudnn_ops-0a1b2c3d.so.9", "75,90", "80", "NVIDIA's"),
    ],
)
def test_evidence_excuses_a_module_also_after_pruning(shape, soname, served, unserved, evidence):
    file = shaped(shape, soname)
    assert evidence in fatbin("check", file, f"--gpu={served}").stdout
    for gpu in unserved.split():
        assert f"sm_{gpu} has no usable image" in refusal("check", file, f"--gpu={gpu}")
    assert "in container" in refusal("check", file, f"--gpu={served}", "--every-container")
    for kept in served.split(","):
        shrink(file, f"--gpu={kept}", "-o", "pruned.so")
        for gpu in [*served.split(","), *unserved.split()]:
            fatbin("check", "pruned.so", f"--gpu={gpu}", status=0 if gpu == kept else 1)


@pytest.mark.parametrize(
    "shape, gpu",
    [
        ("20*80 90, 1*80", 90),
        ("20*80 90, 1*90", 80),
        ("9*80, 9*90", 90),
        ("8*75 80 90, 1*80 90, 1*90", 75),
        ("3*75, 3*80, 3*90", 86),
        ("4*80 90, 2*80, 2*90", 80),
        ("8*75 90, 1*75:Volta_gemm, 1*75:turing_gemm", 90),
        ("8*80 90, 1*90:gemm_forwardCompat_8x4", 80),
        ("2*90a, 1*80:none", 80),
    ],
)
def test_counts_and_names_excuse_nothing(shape, gpu):
    shaped(shape)
    run("ar", "rcs", "k.a", "all.o")
    shutil.copy("k.so", "libcublas.so.13")
    for file in ("k.so", "k.a", "libcublas.so.13"):
        message = refusal("check", file, f"--gpu={gpu}")
        assert f"sm_{gpu} has no usable image in container" in message


def test_static_kernels_of_one_name_are_not_the_same_kernel():
    for arch in ("80", "90"):
        source = write(f"{arch}.cu", f"static __global__ void k() {{}}\nauto* use{arch} = k;")
        nvcc("-c", f"-gencode=arch=compute_{arch},code=sm_{arch}", source)
    run("ar", "rcs", "k.a", "80.o", "90.o")
    assert "in container 0 (80.o" in refusal("check", "k.a", "--gpu=90")


def test_module_without_kernels_or_variables_needs_no_image():
    variable = module("75", {}, extra=".visible .global .b32 counter;\n")
    fatbin("check", library("k.so", module("75", {}), module("90")), "--gpu=90")
    assert "in container 0" in refusal("check", library("k.so", variable, module("90")), "--gpu=90")


def test_nothing_excuses_an_old_driver():
    file = shaped("8*75 80 90, 1*90", "libcublas.so.13")
    assert "needs a driver for CUDA 13.0" in refusal("check", file, "--gpu=80", "--driver=12.8")


def test_long_lists_of_containers_are_cut():
    library("k.so", (module("80", {"a": 1}) + module("90")) * 100)
    assert ", and 67 more: cubin sm_80" in refusal("check", "k.so", "--gpu=90")


def test_emptied_container_fails():
    library("k.so", EMPTY, module("90"), __nv_relfatbin=EMPTY * 5)
    for question in ([], ["--gpu=90"]):
        assert "there is no image in container 0," in refusal("check", "k.so", *question)
    assert "no device code" in refusal("check", library("k.so", EMPTY * 2))


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_device_link_that_the_driver_does_again(linker):
    sources = [write("main.cu", MAIN), write("triple.cu", TRIPLE)]
    with_ptx = "-gencode=arch=compute_80,code=[sm_80,compute_80]"
    nvcc("-dc", "-t2", with_ptx, *sources)
    nvcc(with_ptx, f"-Xcompiler=-fuse-ld={linker}", "main.o", "triple.o", "-o", "app")
    assert fatbin("check", "app", "--gpu=80").stdout.endswith("app: sm_80 runs cubin sm_80\n")
    shrink("app", "--gpu=90", "-o", "pruned")
    for file in ("app", "pruned"):
        assert "sm_90 runs ptx sm_80 by JIT" in fatbin("check", file, "--gpu=90").stdout
        refusal("check", file, "--gpu=75")
        assert "needs a driver for CUDA 13" in refusal("check", file, "--gpu=90", "--driver=12.8")

    nvcc("-dc", "-gencode=arch=compute_80,code=sm_80", "triple.cu")
    nvcc(with_ptx, "main.o", "triple.o", "-o", "app")
    assert "no input has triple(int) for this GPU" in refusal("check", "app", "--gpu=90")


@pytest.mark.parametrize(
    "function, is_defined",
    [("helper", False), ("vprintf", True), ("malloc", True), ("__assertfail", True)],
)
def test_function_that_nobody_defines(function, is_defined):
    extern = f".extern .func (.param .b32 r) {function} ();\n.extern .func unused ();\n"
    call = f".param .b32 r;\ncall.uni (r), {function}, ();\nret;"
    write("k.ptx", ptx_text("90", {"k": 0}, extern).replace("ret;", call))
    files = ["k.ptx"]
    if not is_defined:
        run("ptxas", "-arch=sm_90", "-c", "k.ptx", "-o", "k.cubin")
        files.append(packed("k.fatbin", "elf:90:k.cubin"))
    for file in files:
        result = fatbin("check", file, "--gpu=90", status=0 if is_defined else 1)
        assert is_defined or "calls helper, which nothing defines" in result.stderr
        fatbin("check", file, "--gpu=90", "--relocatable")


def test_size_budget():
    one = module("80 90")
    file, size = host_object("k.o", {".nv_fatbin": one, ".rodata": one}), 2 * len(one)
    for budget in (size, f"{size}B", f"{size / 1000}kB", f"{size / 1e6:.6f} MB", "5GB"):
        assert "of a budget of" in fatbin("check", file, f"--max-size={budget}").stdout
    for budget, shown in [("40KB", "40.0 kB"), ("40mb", "40.0 MB"), ("40M", "40.0 MB")]:
        assert f"budget of {shown}" in fatbin("check", file, f"--max-size={budget}").stdout
    assert "budget of 41.9 MB" in fatbin("check", file, "--max-size=40MiB").stdout
    message = refusal("check", file, f"--max-size={(size - 7) / 1000}kB")
    assert f"({size} bytes), which is 7 B over" in message and "fatbin list --by" in message
    for wrong in ("MB", "40 monkeys", "-1", "1.5", "1.2.3MB", "1e3", "9" * 30):
        assert "--max-size takes" in refusal("check", write("x", one), f"--max-size={wrong}")


def test_private_data_does_not_stand_in_for_the_registered_modules():
    """This is cuRAND, once it has been shrunk."""
    private = (module("75") + module("80") + module("90")) * 3
    library("k.so", module("90") * 3, soname="libcurand.so.10", **{".data": private})
    fatbin("check", "k.so", "--gpu=90")
    assert "this library serves sm_90." in refusal("check", "k.so", "--gpu=80")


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

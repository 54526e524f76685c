"""`fatbin assemble` adds what nvcc would have built from the same PTX."""

import json
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from support.container import entries, only, slots
from support.loader import events, is_solid, link, seen
from support.machine_code import busy_kernels, code_of, machine_code
from support.programs import MAIN, TRIPLE
from support.samples import compiled, cubin, image, packed, ptx
from support.tools import cuobjdump, dependency, fatbin, nvcc, program, read, refusal, run, write
from support.wheels import assert_record_is_right, wheel

VIRTUAL = "-gencode=arch=compute_80,code=compute_80"


def assemble(*words, **options):
    return fatbin("assemble", *words, **options)


def logging_ptxas(more=""):
    script = write("bin/ptxas", f'#!/bin/sh\necho "$@" >>"{Path.cwd()}/log"\n{more}\n')
    script.write_text(script.read_text() + f'exec "{program("ptxas")}" "$@"\n')
    script.chmod(0o755)
    return f"--ptxas={script}"


@pytest.mark.parametrize("seed", range(6))
def test_machine_code_is_that_of_nvcc(seed):
    choose = random.Random(seed).choice
    virtual, gpu, real = choose(
        [("80", 86, "86"), ("75", 120, "120"), ("90a", 90, "90a"), ("100f", 103, "103f")]
    )
    flags = [["-maxrregcount=24"], ["-Xptxas=-O1"], ["-lineinfo"], ["-G"], ["--fmad=false"], []]
    source = busy_kernels(2, seed)

    def built(code):
        target = f"-gencode=arch=compute_{virtual},code={code}"
        return compiled("fatbin", "-fatbin", target, *flags[seed], source=source)

    before = built(f"compute_{virtual}")
    assemble(before, f"--gpu={gpu}", "-o", "k.fatbin")
    assert slots("k.fatbin") == [f"ptx {virtual}", f"cubin {real}"]
    assert entries("k.fatbin")[0] == entries(before)[0]
    assert (
        machine_code("k.fatbin", real) == machine_code(built(f"sm_{real.rstrip('f')}"), real) != []
    )
    assemble("k.fatbin", f"--gpu={gpu}", "-o", "again.fatbin")
    assert read("again.fatbin") == read("k.fatbin")


def test_no_other_gpu_loses_its_own_code():
    assemble(packed("k.fatbin", "ptx:80", "ptx:89", "ptx:90"), "--gpu=86", "--in-place")
    assert slots("k.fatbin")[3:] == ["cubin 86", "cubin 89"]
    assert code_of(only("k.fatbin", "cubin 89").payload) == code_of(read(cubin("89")))


def test_object_archive_and_program():
    sources = [write("main.cu", MAIN + TRIPLE), write("more.cu", busy_kernels(2))]
    nvcc("-c", VIRTUAL, *sources)
    nvcc("-gencode=arch=compute_80,code=sm_90", *sources, "-o", "native")
    run("ar", "rcs", "libmore.a", "more.o")
    run("ld", "-r", "main.o", "more.o", "-o", "both.o")
    nvcc(VIRTUAL, "main.o", "more.o", "-o", "app")
    assemble("main.o", "libmore.a", "both.o", "app", "--gpu=90", "--in-place")
    nvcc(VIRTUAL, "main.o", "-Xlinker=--undefined=busy0_0", "libmore.a", "-o", "from-parts")
    nvcc(VIRTUAL, "both.o", "-o", "from-both")
    for file in ("app", "from-parts", "from-both"):
        assert machine_code(file, 90) == machine_code("native", 90)
        assert cuobjdump("-lelf", file).count("sm_90") >= 2
    fatbin("shrink", "app", "--gpu=90", "--in-place")
    assert " ptx " not in fatbin("list", "app").stdout


@pytest.mark.parametrize("code", ["compute_80", "[sm_80,compute_80]"])
def test_device_linked_code_is_linked_again(code):
    sources = [write("main.cu", MAIN), write("triple.cu", TRIPLE)]
    nvcc("-rdc=true", f"-gencode=arch=compute_80,code={code}", *sources, "-o", "app")
    nvcc("-rdc=true", "-gencode=arch=compute_80,code=sm_90", *sources, "-o", "native")
    assert "linked it again" in fatbin("check", "app", "--gpu=90").stdout
    fatbin("check", "app", "--gpu=75", status=1)
    fatbin("shrink", "app", "--gpu=90", "-o", "pruned")
    for file in ("app", "pruned"):
        assemble(file, "--gpu=90", "--in-place")
        for each in (file, "native"):
            fatbin("shrink", each, "--gpu=90", "--in-place")
        (ours,), (theirs,) = machine_code(file, 90), machine_code("native", 90)
        assert set(theirs) == set(ours)


def test_each_of_two_links_gets_its_own_inputs():
    for name in "ab":
        calls = (
            f"__device__ int f{name}(int);\n__global__ void {name}(int* x) {{ *x = f{name}(*x); }}"
        )
        files = [write(f"{name}1.cu", calls)]
        files.append(write(f"{name}2.cu", f"__device__ int f{name}(int x) {{ return x * 3; }}"))
        options = ["-gencode=arch=compute_80,code=[sm_80,compute_80]", "-Xcompiler=-fPIC"]
        nvcc("-dc", *options, *files)
        nvcc("-dlink", *options, f"{name}1.o", f"{name}2.o", "-o", f"{name}3.o")
    run("gcc", "-shared", *sorted(Path().glob("*.o")), "-o", "libk.so")
    assemble("libk.so", "--gpu=90", "--in-place")
    names = [[name for name, _ in module] for module in machine_code("libk.so", 90)]
    assert names == [[".text._Z1aPi", ".text._Z2fai"], [".text._Z1bPi", ".text._Z2fbi"]]


def test_wheel_folder_and_pack_with_equal_ptx_assembled_once():
    module = read(packed("k.fatbin", "ptx:80"))
    fatbin("embed", "k.fatbin", "k.fatbin", "--solid", "--pack=k.fatpack")
    write("all/k.fatpack", read("k.fatpack"))
    write("all/k.fatbin", module * 2)
    shutil.move(wheel({"k/k.fatbin": module}), "all")
    assemble("all", "--gpu=90", "--in-place", logging_ptxas())
    assert read("log").count(b"-arch=sm_90") == 1
    kinds = [found["kind"] for found in json.loads(fatbin("list", "--json", "all").stdout)]
    assert kinds.count("cubin") == kinds.count("ptx") == 5
    assert_record_is_right(zipfile.ZipFile(next(Path("all").glob("*.whl"))))


def test_nothing_changes_if_a_module_fails():
    broken = write("broken.ptx", read(ptx("80")).replace(b"ret;", b"nonsense;"))
    os.mkdir("all")
    good = read(packed("all/good.fatbin", "ptx:80"))
    packed("all/bad.fatbin", "--ident=bad.cu", image("ptx", "80", broken))
    message = refusal("assemble", "all", "--gpu=90", "--in-place")
    assert all(part in message for part in ("bad.fatbin", "bad.cu", "kernel which", "nonsense"))
    assert read("all/good.fatbin") == good
    packed("odd.fatbin", "--cmdline=-o elsewhere", "ptx:80")
    assert "names a file" in refusal("assemble", "odd.fatbin", "--gpu=90", "--in-place")
    assert "neither machine code nor PTX" in refusal(
        "assemble", "all/good.fatbin", "--gpu=75", "--in-place"
    )


def test_the_driver_is_never_raised():
    old = write("old.ptx", read(ptx("80")).replace(b".version 9.0", b".version 8.4"))
    os.mkdir("env")
    packed("env/k.fatbin", "--compress-mode=speed", image("ptx", "80", old))
    words = ["assemble", "env", "--gpu=90"]
    assert "pip install nvidia-cuda-nvcc-cu12" in refusal(*words, "--in-place")
    fatbin(*words, "--driver=13.0", "-o", "newer")
    fatbin("check", "newer", "--gpu=90", "--driver=12.4", status=1)

    folder = Path("env/lib/python3.12/site-packages/nvidia/cuda_nvcc/bin")
    folder.mkdir(parents=True)
    (folder / "ptxas").symlink_to(dependency("cuda-12.9/bin/ptxas"))
    assert "fatbin assemble" in refusal("check", "env/k.fatbin", "--gpu=90", "--driver=12.2")
    fatbin(*words, "--in-place")
    assert "runs cubin" in fatbin("check", "env/k.fatbin", "--gpu=90", "--driver=12.2").stdout


def test_the_release_that_wrote_the_ptx_is_preferred():
    path = f"{dependency('cuda-newest/bin')}:{os.environ['PATH']}"
    words = ["assemble", packed("k.fatbin", "ptx:80"), "--gpu=90", "--in-place", "--dry-run"]
    before = read("k.fatbin")
    output = fatbin(*words, env={"PATH": path}).stdout
    assert "assembled 1 module for sm_90 with the ptxas of CUDA 13.0" in output
    assert read("k.fatbin") == before


def test_container_whose_size_is_recorded_is_refused():
    fatbin("embed", packed("k.fatbin", "ptx:80"), "--name=k", "--object=k.o")
    assert "place or size" in refusal("assemble", "k.o", "--gpu=90", "--in-place")


@pytest.mark.parametrize("first", ["assemble", "solid"])
def test_solid_file_gains_machine_code(first):
    steps = [["assemble", "--gpu=120"], ["shrink", "--solid"]]
    link("app")
    for words in steps if first == "assemble" else steps[::-1]:
        fatbin(*words, "app", "--in-place")
    assert is_solid("app")
    events("./app", "0", "2", env={"MOCK_GPUS": 120})
    assert seen() == [["cubin 120"]] * 2

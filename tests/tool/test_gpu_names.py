"""GPUs and paths as people type them, which every command reads in the same way."""

import os

import pytest

from support.container import slots
from support.libraries import module
from support.samples import packed
from support.shrinking import shrink
from support.tools import dependency, fatbin, read, refusal, run, write


@pytest.mark.parametrize(
    "text, gpus",
    [
        ("86", "86"),
        ("8.6", "86"),
        ("SM_86", "86"),
        ("sm86", "86"),
        ("86-real", "86"),
        ("9.0+PTX", "90"),
        ("h100", "90"),
        ("NVIDIA A100-SXM4-80GB", "80"),
        ("RTX 4090", "89"),
        ("NVIDIA GeForce RTX 3090 Ti", "86"),
        ("8.0;8.6 9.0\r\n", "80 86 90"),
        ("A100, RTX 4090 90", "80 89 90"),
    ],
)
def test_spellings(text, gpus):
    file = write("k.fatbin", module("75 80 86 89 90"))
    wanted = [f"cubin {gpu}" for gpu in gpus.split()]
    head = fatbin("check", file, "--gpu", text).stdout.splitlines()[0]
    assert head.split()[:-1] == [f"sm_{gpu}" for gpu in gpus.split()]
    shrink(file, "--gpu", text, "-o", "shrunk")
    fatbin("repack", file, "--keep", text, "-o", "repacked")
    assert slots("shrunk") == slots("repacked") == wanted
    assert len(fatbin("extract", file, "--arch", text, "-o", "out").stdout.split()) == len(wanted)


@pytest.mark.parametrize(
    "text, cause",
    [
        (
            "91",
            "there is no GPU sm_91, and neither the files nor nvcc name one; the nearest are 90",
        ),
        ("860", "there is no GPU sm_860"),
        ("8.6.0", "'8.6.0' is not an architecture"),
        ("8.60", "'8.60' is not an architecture"),
        ("4090", "write it like 'RTX 4090'"),
        ("80-90", "'80-90' is not an architecture"),
        (",", "needs at least one value"),
    ],
)
def test_slips(text, cause):
    whole = read(write("k.fatbin", module("80 90")))
    for words in (["check"], ["shrink", "--in-place"]):
        assert cause in refusal(*words, "k.fatbin", "--gpu", text)
    assert read("k.fatbin") == whole


def test_unquoted_list_changes_nothing():
    whole = read(write("k.fatbin", module("80 90")))
    assert "as in --gpu 80,90" in refusal("shrink", "k.fatbin", "--gpu", "80", "90", "--in-place")
    assert read("k.fatbin") == whole


def test_gpu_that_only_the_file_names():
    data = bytearray(read(packed("k.fatbin", "ptx:90", "elf:80")))
    data[44] = 131
    shrink(write("k.fatbin", data), "--gpu=131", "--in-place")
    assert slots("k.fatbin") == ["ptx 131"]


def test_gpu_that_only_the_toolkit_names():
    write("cuda/bin/nvcc", "#!/bin/sh\necho sm_90 sm_132").chmod(0o755)
    words = ["check", packed("k.fatbin", "ptx:90"), "--gpu=132"]
    refusal(*words)
    assert "sm_132 runs ptx" in fatbin(*words, env={"CUDA_HOME": "cuda"}).stdout


def test_table_has_every_gpu_of_every_toolkit():
    file = write("k.ptx", ".version 8.0\n.target sm_50\n.address_size 64\n.entry k() { ret; }")
    for toolkit in ("cuda-12.4", "cuda-12.9", "cuda-newest"):
        gpus = run(dependency(f"{toolkit}/bin/nvcc"), "--list-gpu-code").stdout
        fatbin("check", file, "--gpu", gpus, env={"PATH": ""})


@pytest.mark.parametrize("gpu", ["101", "110"])
def test_both_names_of_thor(gpu):
    write("k.ptx", ".version 8.8\n.target sm_101\n.address_size 64\n.entry k() { ret; }")
    run(dependency("cuda-12.9/bin/ptxas"), "-arch=sm_101", "k.ptx", "-o", "101.cubin")
    for images in (["elf:110"], ["elf:101:101.cubin"], ["elf:101:101.cubin", "elf:110"]):
        shrink(packed("k.fatbin", "elf:90", *images), "--gpu", gpu, "--in-place")
        assert slots("k.fatbin") == [f"cubin {image.split(':')[1]}" for image in images]
        fatbin("check", "k.fatbin", "--gpu", gpu)


def test_native_needs_a_gpu():
    file, hidden = packed("k.fatbin", "elf:90"), {"CUDA_VISIBLE_DEVICES": ""}
    assert "'native' needs a GPU" in refusal("check", file, "--gpu=native", env=hidden)


def test_two_dashes_end_the_options():
    os.rename(packed("k.fatbin", "elf:80", "elf:90"), "-x.so")
    shrink("--gpu=90", "--in-place", "--", "-x.so")
    assert "cubin" in fatbin("list", "--", "-x.so").stdout and slots("-x.so") == ["cubin 90"]


def test_endless_options_file_and_a_line_break_in_a_name():
    assert "/dev/zero" in refusal("--options-file", "/dev/zero", timeout=60)
    (line,) = refusal("list", "two\nlines").splitlines()
    assert "two?lines" in line

"""`shrink --strip` leaves the instructions, and takes what -lineinfo and -G have added."""

import re

import pytest

from support.container import entries, sections
from support.machine_code import busy_kernels, machine_code
from support.programs import MAIN, TRIPLE
from support.samples import compiled
from support.shrinking import shrink
from support.tools import cuobjdump, dependency, fatbin, nvcc, read, refusal, write

GPUS = ["-gencode=arch=compute_80,code=[sm_80,compute_80]", "-gencode=arch=compute_100,code=sm_100"]


def built(*options):
    return compiled("fatbin", "-fatbin", *GPUS, *options, source=busy_kernels(4))


def disassembly(file):
    folder = dependency("cuda-newest/bin/nvdisasm").parent
    text = cuobjdump("-sass", "-res-usage", file, env={"NVDISASM_PATH": folder})
    return re.findall(r"/\*[0-9a-f]{4}\*/.*|REG:.*", text)


@pytest.mark.parametrize("flag, what", [("-lineinfo", "lineinfo"), ("-G", "debug")])
def test_instructions_stay(flag, what):
    shrink(built(flag), f"--strip={what}", "-o", "k.fatbin")
    assert disassembly("k.fatbin") == disassembly(built(flag)) != []
    cuobjdump("-elf", "k.fatbin")
    for entry in entries("k.fatbin"):
        if entry.kind == "ptx":
            assert not re.search(rb"\.loc\s|\.file|debug", entry.payload)
        else:
            left = [name for name, data in sections(entry.payload) if "debug" in name and data]
            assert all(name.endswith("debug_frame") for name in left)
    shrink("k.fatbin", f"--strip={what}", "-o", "again.fatbin")
    assert read("again.fatbin") == read("k.fatbin")


def test_stripped_ptx_gives_the_same_machine_code():
    shrink(built("-lineinfo"), "--strip=lineinfo", "-o", "k.fatbin")
    fatbin("assemble", "k.fatbin", "--gpu=90", "--in-place")
    fatbin("assemble", built("-lineinfo"), "--gpu=90", "-o", "whole.fatbin")
    assert machine_code("k.fatbin", 90) == machine_code("whole.fatbin", 90)


@pytest.mark.parametrize("options", [[], ["-Xfatbin=-compress-all"], ["--compress-mode=size"]])
def test_size_is_that_of_a_build_without_the_flag(options):
    shrink(built("-lineinfo", *options), "--strip=lineinfo", "-o", "k.fatbin")
    plain = len(read(built(*options)))
    assert len(read("k.fatbin")) < 1.05 * plain < len(read(built("-lineinfo", *options)))


def test_debug_data_is_not_left_without_its_lines():
    assert "strip debug" in refusal("shrink", built("-G"), "--strip=lineinfo", "-o", "k.fatbin")
    assert "lineinfo or debug" in refusal("shrink", built(), "--strip=all", "--dry-run")


@pytest.mark.parametrize("flag", ["-lineinfo", "-G"])
def test_nvlink_takes_stripped_objects(flag):
    nvcc("-dc", flag, *GPUS, write("main.cu", MAIN), write("triple.cu", TRIPLE))
    nvcc(*GPUS, "main.o", "triple.o", "-o", "before")
    shrink("main.o", "triple.o", "--strip=debug", "--in-place")
    nvcc(*GPUS, "main.o", "triple.o", "-o", "after")
    for arch in (80, 100):
        assert machine_code("after", arch) == machine_code("before", arch)

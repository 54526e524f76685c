"""One project, across toolkits, CMake releases, compilers and linkers. scripts/matrix.sh runs all
combinations; by default, a slice runs in which each value appears."""

import itertools
import os
import re
from collections import Counter

import pytest

from support.container import entries, only, slots
from support.linking import DEVICE_LAUNCH, diamond
from support.nvcc_options import assert_same_as_nvcc
from support.programs import build_program, wrapped_nvcc
from support.project import Project, count
from support.samples import WHICH
from support.tools import cuobjdump, dependency, fatbin, program, read, run, toolkit, write
from support.twins import assert_twins_agree

TOOLKITS = ["cuda-12.4", "cuda-12.9", "default", "cuda-newest"]
CMAKES = ["default", "newest"]
COMPILERS = ["gcc", "clang"]
LINKERS = ["bfd", "gold", "lld", "mold"]
SLICE = [
    ("cuda-12.4", "newest", "gcc", "gold"),
    ("cuda-12.9", "default", "clang", "lld"),
    ("default", "newest", "clang", "bfd"),
    ("cuda-newest", "default", "gcc", "mold"),
]
FULL = list(itertools.product(TOOLKITS, CMAKES, COMPILERS, LINKERS))


def root_of(name):
    return toolkit() if name == "default" else dependency(name)


@pytest.mark.parametrize(
    "cuda, cmake, compiler, linker", FULL if os.environ.get("FATBIN_FULL_MATRIX") else SLICE
)
def test_project_builds(scratch, cuda, cmake, compiler, linker):
    program(f"ld.{linker}")
    root = root_of(cuda)
    project = Project(
        scratch, cmake=dependency("cmake-newest/bin/cmake") if cmake == "newest" else "cmake"
    )
    diamond(project, "LTO", "80-real 90")
    project.write("launch.cu", DEVICE_LAUNCH)
    project.write("rtc.cu", '#include "rtc.h"\n#include <vector_types.h>\n' + WHICH)
    project.write("rtc.h", "")
    project.define(
        (project.source / "CMakeLists.txt").read_text().split("REQUIRED)")[1]
        + """add_fatbin(plain SOURCES k.cu)
        add_fatbin(library SOURCES k.cu RELOCATABLE ARCHITECTURES 90)
        add_fatbin(launch SOURCES launch.cu ARCHITECTURES 90-real LINK_LIBRARIES CUDA::cudadevrt)
        add_fatbin(rtc SOURCES rtc.cu COMPILER nvrtc ARCHITECTURES 90)
        add_executable(app dump.c)
        embed_fatbin(app k library)""",
        "C",
    )
    messages = project.configure(
        "-DCMAKE_CUDA_ARCHITECTURES=90",
        f"-DCUDAToolkit_ROOT={root}",
        f"-DCMAKE_C_COMPILER={program(compiler)}",
        f"-DCMAKE_CUDA_HOST_COMPILER={program({'gcc': 'g++', 'clang': 'clang++'}[compiler])}",
        f"-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld={linker}",
    )
    assert "Warning" not in messages
    assert f"--program={root}/bin/nvcc" in project.build("--verbose")
    assert slots(project.dumped()) == ["cubin 80", "cubin 90", "ptx 90"]
    fatbin("check", project.file("k.fatbin"), "--gpu=80,90,120", "--kernel=answer,own")
    fatbin("check", project.file("launch.fatbin"), "--kernel=parent,child")

    host = f"-ccbin={ {'gcc': 'g++', 'clang': 'clang++'}[compiler] }"
    run(
        root / "bin/nvcc",
        host,
        "-fatbin",
        "-arch=sm_90",
        project.source / "k.cu",
        "-o",
        "theirs.fatbin",
    )
    assert (
        only(project.file("plain.fatbin"), "cubin 90").payload
        == only("theirs.fatbin", "cubin 90").payload
    )
    assert entries(project.file("plain.fatbin"))[-1].codec == only("theirs.fatbin", "ptx 90").codec
    run(
        root / "bin/nvlink",
        "-arch=sm_90",
        "-Werror",
        project.file("library.fatbin"),
        "-o",
        "l.cubin",
    )
    fatbin("check", "l.cubin", "--kernel=which")

    assert project.actions() == []
    project.write("rtc.h", "// edited")
    assert count(project.actions(), "with NVRTC") == 1


@pytest.mark.parametrize("cuda", [name for name in TOOLKITS if name != "default"])
def test_nvcc_of_each_toolkit_uses_our_tool(cuda):
    nvcc = wrapped_nvcc(root_of(cuda))
    for flow in ("whole", "debug", "separate", "lto"):
        build_program(nvcc, flow)
        assert "runs cubin sm_90" in fatbin("check", "app", "--gpu=90", "--kernel=kernel").stdout
    assert b"--device-c" in read("calls")


@pytest.mark.parametrize("cuda", ["cuda-12.0", *TOOLKITS])
def test_files_from_each_toolkit_are_read(cuda):
    root = root_of(cuda)
    write(
        "k.ptx",
        ".version 8.0\n.version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n",
    )
    write("one.ptx", read("k.ptx").split(b"\n", 1)[1])
    run(root / "bin/ptxas", "-arch=sm_80", "one.ptx", "-o", "k.cubin")
    images = ["--image3=kind=elf,sm=80,file=k.cubin", "--image3=kind=ptx,sm=80,file=k.ptx"]
    for options in ([], ["--compress-all", "--ident=name", "--cmdline=-O1"]):
        run(root / "bin/fatbinary", "-64", "--create=k.fatbin", *images, *options)
        fatbin("check", "k.fatbin", "--gpu=80,90", "--kernel=k")
        table = fatbin("list", "k.fatbin").stdout
        theirs = Counter(
            re.findall(r"\.(cubin|ptx)$", cuobjdump("-lelf", "-lptx", "k.fatbin"), re.M)
        )
        assert Counter(re.findall(r"^ +0 +(\w+)", table, re.M)) == theirs
        assert ("name" in table) == bool(options)
        fatbin("extract", "k.fatbin", "-o", "out")
        assert read("out/k.0.sm_80.cubin") == read("k.cubin")


@pytest.mark.parametrize("cuda", [name for name in TOOLKITS if name != "default"])
@pytest.mark.parametrize("part", range(12 if os.environ.get("FATBIN_FULL_MATRIX") else 2))
def test_options_of_each_toolkit(scratch, cuda, part):
    assert_same_as_nvcc(scratch, root_of(cuda) / "bin/nvcc", 11, part, 12)


def test_twins_under_the_newest_cmake(scratch):
    assert_twins_agree(scratch, range(100, 108), cmake=dependency("cmake-newest/bin/cmake"))

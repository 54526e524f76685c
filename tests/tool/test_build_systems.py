"""The examples for Make and Meson, with the real build tools."""

import os
import shutil
import struct
from pathlib import Path

from support.build_systems import Make, Meson
from support.tools import fatbin, program, read, refusal, run, write

DEFAULTS = "sm_80 sm_90 compute_90"
KERNEL = 'extern "C" __global__ void answer(int* out) {{ *out = {}; }}\n'
RELINKED = {"kernels.fatbin", "kernels.o", "app"}


def assert_embeds(example, architectures, answer):
    """The program has exactly these images, and each of them stores this number."""
    files = fatbin("extract", example.app, "-o", "images").stdout.splitlines()
    found = []
    for file in files:
        *_, arch, kind = file.split(".")
        found.append(arch if kind == "cubin" else arch.replace("sm", "compute"))
        number = struct.pack("<I", answer) if kind == "cubin" else f" {answer};".encode()
        assert number in read(file), file
    assert sorted(found) == sorted(architectures.split())


def assert_builds_as_shipped(example):
    assert "main.o" in example.rebuilt()
    assert example.is_up_to_date()
    assert_embeds(example, DEFAULTS, 42)
    example.env["CUDA_VISIBLE_DEVICES"] = ""
    output = example.check()
    assert "sm_120 runs ptx sm_90" in output and "No GPU" in output
    assert "No GPU" in example.run(example.app, status=77)


def assert_follows_edits(example, compiler, arch):
    again = RELINKED | {f"kernels.{arch}"}
    example.choose(compiler, arch, "-DFLAG=1000000")
    example.write("include/extra.cuh", "#define EXTRA 1001\n")
    example.write("kernels.cu", '#include "extra.cuh"\n' + KERNEL.format("FLAG + EXTRA"))
    assert example.rebuilt() == again
    assert_embeds(example, arch, 1001001)

    # The preprocessor fails here, and with it the writing of the list of headers.
    example.write("include/extra.cuh", '#include "absent.cuh"\n')
    for _ in range(2):
        assert "absent.cuh" in example.build(status="failure")
    example.write("include/extra.cuh", "#define EXTRA 2002\n")
    assert example.rebuilt() == again
    assert_embeds(example, arch, 1002002)

    example.write("include/extra.cuh", "#define EXTRA 3003\n")
    assert example.rebuilt() == again
    assert_embeds(example, arch, 1003003)

    (example.source / "include/extra.cuh").unlink()
    assert "extra.cuh" in example.build(status="failure")
    example.write("kernels.cu", KERNEL.format("FLAG + 4004"))
    assert example.rebuilt() == again
    example.write("kernels.cu", KERNEL.format("FLAG + 5005"))
    assert example.rebuilt() == again
    assert_embeds(example, arch, 1005005)
    assert example.is_up_to_date()


def assert_follows_settings(example):
    """Goes on from the edits with NVRTC."""
    example.choose("nvrtc", "sm_80 sm_90a", "-DFLAG=2000000")
    assert example.rebuilt() == RELINKED | {"kernels.sm_80", "kernels.sm_90a"}
    assert_embeds(example, "sm_80 sm_90a", 2005005)

    # A shorter list makes no file newer.
    example.choose("nvrtc", "sm_80", "-DFLAG=2000000")
    assert example.rebuilt() == RELINKED
    assert_embeds(example, "sm_80", 2005005)
    assert "sm_120" in example.check(status="failure")

    example.choose("nvrtc", "")
    assert "is empty" in example.build(status="failure")


def assert_right_dependencies(example):
    assert_follows_edits(example, "nvcc", "compute_90")
    assert_follows_edits(example, "nvrtc", "sm_80")
    assert_follows_settings(example)


def test_meson(scratch):
    example = Meson(scratch)
    assert_builds_as_shipped(example)
    if destination := os.environ.get("FATBIN_CARRY_TO"):
        Path(destination, "meson").mkdir(parents=True, exist_ok=True)
        shutil.copy(example.app, Path(destination, "meson"))
    assert_right_dependencies(example)


def test_make(scratch):
    example = Make(scratch)
    assert_builds_as_shipped(example)
    assert_right_dependencies(example)

    for choice in (("nvrtc", "sm_80 90"), ("clang", "sm_80")):
        example.choose(*choice)
        assert " takes " in example.build(status="failure")

    # Quotes, commas and a hash are kept as they are, or each build would be a new one.
    example.choose("nvrtc", "sm_80", """-DFLAG=3000000 '-DTEXT="a,  b#"'""")
    example.build()
    example.build("--question")
    example.variables.append("CXXFLAGS=-O0")
    assert example.rebuilt() == {"kernels.fatbin.hpp", "main.o", "app"}

    # Steps that fail after they have cut a file short: the object, and the list of headers.
    example.write("flaky", 'case $* in *"$CUT"*) : >"$CUT"; exit 1; esac; exec fatbin "$@"')
    example.write("kernels.cu", '#include "extra.cuh"\n' + KERNEL.format("FLAG + EXTRA"))
    example.variables += ["FATBIN=sh flaky"]
    example.env["CUT"] = "nothing"
    for extra, file in ((6006, "kernels.o"), (7007, "kernels.sm_80.d")):
        example.write("include/extra.cuh", f"#define EXTRA {extra}\n")
        example.build(f"CUT=build/{file}", status="failure")
        example.build()
        assert_embeds(example, "sm_80", 3000000 + extra)

    # NVRTC's list has absolute paths, which still lead to the original after a copy.
    example.source = shutil.copytree(example.source, scratch / "copy")
    example.binary = example.source / "build"
    assert "kernels.sm_80" in example.rebuilt()


def test_depfile_of_nvrtc_names_the_output_as_it_was_given():
    write("k.cu", '#include "a b.h"\n' + KERNEL.format(1))
    header = write("a b.h", "")
    words = ["nvrtc", "k.cu", "--arch=compute_90", "-o", "k.ptx"]
    assert "needs --depfile" in refusal(*words, "-MP")
    fatbin(*words, "--depfile=k.d")
    write("Makefile", "k.ptx:\n\tfalse\ninclude k.d\n")
    run(program("make"), "--question")
    run(program("make"), "--question", f"--what-if={header}", status=1)

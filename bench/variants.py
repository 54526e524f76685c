"""Matrices of variants: the time to configure one, and its size in a solid pack."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from building import Project
from measure import CACHE, FATBIN, PREFIX, ROOT, Row, compare, run, scratch, tool
from solid_libraries import peer_totals
from workload import KERNELS

GEMM = f"""cmake_minimum_required(VERSION 3.25)
project(gemm LANGUAGES NONE)
find_package(Fatbin CONFIG REQUIRED)
add_fatbin(gemm SOURCES "{KERNELS}/gemm.cu" COMPILER nvrtc ARCHITECTURES 80-real 86-real 89-real 90
  KERNELS "gemm<ELEMENT, ROWS, COLUMNS, ACTIVATION>"
  VARIANT ELEMENT float double __half __nv_bfloat16 int
  VARIANT ROWS 16 32 64 128
  VARIANT COLUMNS 32 64
  VARIANT ACTIVATION none relu gelu silu clamp)
"""


def last_release() -> Path:
    prefix = CACHE / "release"
    if not prefix.exists():
        work = scratch("release")
        run(
            ["git", "-C", ROOT, "archive", "-o", work / "source.tar", "d23a417"],
            ["tar", "-xf", work / "source.tar", "-C", work],
            ["cmake", "-S", work, "-B", work / "build", "-GNinja", "-DBUILD_TESTING=OFF"],
            ["cmake", "--build", work / "build"],
            ["cmake", "--install", work / "build", "--prefix", prefix],
        )
    return prefix


def configuring() -> Iterator[Row]:
    """CPU time from an empty build folder, with the writing of the build files."""
    common = f'SOURCES "{KERNELS}/small.cu" ARCHITECTURES 80 86 89 90 100 120'
    digits = " ".join(map(str, range(10)))
    matrix = " ".join(f"VARIANT {macro} {digits}" for macro in "ABC")
    loops = "".join(f"foreach({name} {digits})\n" for name in "abc")
    definitions = "COMPILE_DEFINITIONS A=${a} B=${b} C=${c}"
    call = f"add_fatbin(k${{a}}${{b}}${{c}} {common} {definitions})\n"
    loop = Project("loop", loops + call + "endforeach()\n" * 3)
    variants = Project("matrix", f"add_fatbin(k {common} {matrix})")
    before = partial(variants.configure, last_release())
    peer, released, ours = compare(5, loop.configure, before, variants.configure)
    yield Row("Configure 1,000 variants", "Fatbin 0.2.0", "s", released.cpu, ours.cpu, 1)
    yield Row("Configure 1,000 variants", "a loop of add_fatbin", "s", peer.cpu, ours.cpu, 3)


def sizes() -> Iterator[Row]:
    """The variants take minutes to compile, so their build folder is kept."""
    project, folder = CACHE / "gemm", scratch("variants")
    project.mkdir(parents=True, exist_ok=True)
    (project / "CMakeLists.txt").write_text(GEMM)
    build = project / "build"
    variants = build / "gemm.variants/gemm.json"
    run(
        [tool("cmake"), "-S", project, "-B", build, "-GNinja", f"-DCMAKE_PREFIX_PATH={PREFIX}"],
        [tool("cmake"), "--build", build, f"-j{len(os.sched_getaffinity(0))}"],
        [FATBIN, "embed", variants, "--name=gemm", f"--object={folder}/plain.o"],
        [FATBIN, "embed", variants, "--name=gemm", f"--object={folder}/solid.o", "--solid"],
        [FATBIN, "extract", folder / "plain.o", "-o", folder / "images"],
    )
    peer, _ = peer_totals(folder / "plain.o", folder)
    size = (folder / "solid.o").stat().st_size / 1e6
    yield Row("200 variants of a GEMM, SOLID: size", "size mode", "MB", peer, size, 3)

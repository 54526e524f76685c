"""Whole CMake builds, against nvcc."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from measure import PREFIX, Command, Cost, Row, compare, run, scratch, tool
from workload import KERNELS

FOUR = ("80", "86", "89", "90")


class Project:
    def __init__(
        self, name: str, body: str, languages: str = "NONE", generator: str = "Ninja"
    ) -> None:
        self.source = scratch(name)
        self.binary = self.source / "build"
        self.generator = generator
        head = f"cmake_minimum_required(VERSION 3.25)\nproject(bench LANGUAGES {languages})\n"
        if "add_fatbin" in body:
            head += "find_package(Fatbin REQUIRED)\n"
        (self.source / "CMakeLists.txt").write_text(f"{head}{body}\n")

    def configure(self, fatbin: Path = PREFIX) -> Cost:
        shutil.rmtree(self.binary, ignore_errors=True)
        options: Command = ["-G", self.generator, f"-DCMAKE_PREFIX_PATH={fatbin}"]
        return run(
            [tool("cmake"), "--no-warn-unused-cli", "-S", self.source, "-B", self.binary, *options]
        )

    def build(self, jobs: int = 2) -> Cost:
        builder = tool("ninja" if self.generator == "Ninja" else "make")
        return run([builder, "-C", self.binary, f"-j{jobs}"])

    def rebuild(self) -> Cost:
        run([tool("cmake"), "--build", self.binary, "--target", "clean"])
        return self.build()

    def clean_build(self, jobs: int = 1) -> Cost:
        """CPU time is compared with one job, since two that run at once slow each other down."""
        self.configure()
        return self.build(jobs)


def nvcc(source: Path, architectures: tuple[str, ...], *options: str) -> Cost:
    codes = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in architectures]
    return run([tool("nvcc"), "-fatbin", *codes, *options, source, "-o", scratch("nvcc") / "k"])


def builds() -> Iterator[Row]:
    source = KERNELS / "header_heavy.cu"
    call = f'add_fatbin(k SOURCES "{source}" ARCHITECTURES {" ".join(FOUR)} NO_PTX'
    usual, once = Project("usual", f"{call})"), Project("once", f"{call} PTX_ARCHITECTURE 80)")
    serial, plain, shared, threaded, parallel = compare(
        3,
        lambda: nvcc(source, FOUR),
        usual.clean_build,
        once.clean_build,
        lambda: nvcc(source, FOUR, "--threads=2"),
        lambda: usual.clean_build(jobs=2),
        # Runs this long are few, and a shared machine only ever adds to them.
        pick=min,
    )
    yield Row("Clean build: CPU time", "nvcc -fatbin", "s", serial.cpu, plain.cpu, 1 / 1.05)
    yield Row("Clean build: clock time", "nvcc --threads=2", "s", threaded.wall, parallel.wall, 1)
    yield Row("PTX_ARCHITECTURE: CPU time", "nvcc -fatbin", "s", serial.cpu, shared.cpu, 2.5)


def nvrtc() -> Iterator[Row]:
    source, count = KERNELS / "small.cu", 8
    call = f'add_fatbin(k${{n}} SOURCES "{source}" COMPILER nvrtc ARCHITECTURES 90-real)'
    project = Project("nvrtc", f"foreach(n RANGE 1 {count})\n{call}\nendforeach()")
    peer, ours = compare(9, lambda: nvcc(source, ("90",)), project.clean_build)
    what = "COMPILER nvrtc, a small kernel: CPU time"
    yield Row(what, "nvcc -fatbin", "ms", peer.cpu * 1000, ours.cpu * 1000 / count, 4)


def configuring() -> Iterator[Row]:
    call = f'add_fatbin(k${{n}} SOURCES "{KERNELS}/small.cu" ARCHITECTURES 80 86 89 90 100 120)'
    few, many = (
        Project(f"configure{count}", f"foreach(n RANGE 1 {count})\n{call}\nendforeach()")
        for count in (50, 500)
    )
    small, large = compare(5, few.configure, many.configure)
    yield Row("Configure 500 fatbins", "10 x 50 fatbins", "s", small.wall * 10, large.wall, 1)
    yield from configuring_beside_cmake()


def configuring_beside_cmake() -> Iterator[Row]:
    """CMake's CUDA language gives each module one rule, and Fatbin two for each architecture."""
    source, architectures = KERNELS / "small.cu", "80 86 89 90 100 120"
    library = f"""add_library(k${{n}} OBJECT "{source}")
    set_property(TARGET k${{n}} PROPERTY CUDA_ARCHITECTURES {architectures})"""
    call = f'add_fatbin(k${{n}} SOURCES "{source}" ARCHITECTURES {architectures})'
    for count in (50, 500):
        loop = f"foreach(n RANGE 1 {count})\n"
        peer = Project("language", f"{loop}{library}\nendforeach()", "CXX CUDA")
        ours = Project("package", f"{loop}{call}\nendforeach()", "CXX")
        theirs, own = compare(3, peer.configure, ours.configure)
        what = f"Configure {count} modules"
        yield Row(what, "CMake's CUDA language", "s", theirs.cpu, own.cpu, 1)

"""Solid packs against fatbinary's size mode, and the cost of unpacking them."""

from collections.abc import Iterator
from pathlib import Path

from measure import DEPS, FATBIN, ROOT, Command, Row, output_of, race, run, scratch, tool, toolkit
from solid_libraries import peer
from workload import Cubins, curand_cubins, images, own_cubins


def workloads() -> Iterator[tuple[str, Cubins]]:
    yield "CUB", own_cubins()
    yield "cuRAND", curand_cubins()


def make_solid(folder: Path, cubins: Cubins, *options: str) -> list[Command]:
    return [
        [FATBIN, f"--create={folder}/k.fatbin", "--compress=false", *images(cubins)],
        [FATBIN, "embed", folder / "k.fatbin", "--name=k", "--solid", *options],
    ]


def sizes() -> Iterator[Row]:
    folder, name = scratch("solid"), "size mode"

    def kilobytes(file: str) -> float:
        return (folder / file).stat().st_size / 1000

    for title, cubins in workloads():
        fatbinary = DEPS / "cuda-newest/bin/fatbinary"
        theirs: Command = [fatbinary, f"--create={folder}/peer", "--compress-mode=size"]
        ours = make_solid(folder, cubins, f"--pack={folder}/usual")
        times = race(3, [[*theirs, *images(cubins)]], ours)
        run(*make_solid(folder, cubins, f"--pack={folder}/small", "--compress-mode=size"))
        yield Row(f"SOLID, {title}: time to make", name, "ms", *times, 10)
        yield Row(f"SOLID, {title}: size", name, "kB", kilobytes("peer"), kilobytes("usual"), 1.5)
        what = f"SOLID with COMPRESS size, {title}: size"
        yield Row(what, name, "kB", kilobytes("peer"), kilobytes("small"), 1.9)
        concat, _ = peer(images(cubins), folder / "concat", "--concat")
        yield Row(what, "--concat", "kB", concat / 1000, kilobytes("small"), 1.3)


def small_modules() -> Iterator[Row]:
    """With PTX, and at the default effort."""
    folder = scratch("small")
    for name in ("driver_api/saxpy", "checked/kernels"):
        source, module = ROOT / f"examples/{name}.cu", folder / "k.fatbin"
        run([tool("nvcc"), "-fatbin", "-arch=all-major", source, "-o", module])
        files = output_of([FATBIN, "extract", module, "-o", folder / source.stem]).split()
        kinds = ["ptx" if file.endswith("ptx") else "elf" for file in files]
        words = [
            f"--image3=kind={kind},sm={file.split('.')[-2][3:]},file={file}"
            for kind, file in zip(kinds, files, strict=True)
        ]
        concat, _ = peer(words, folder / "concat", "--concat")
        run([FATBIN, "embed", module, "--solid", f"--pack={folder}/pack"])
        size = (folder / "pack").stat().st_size
        yield Row(
            f"SOLID, {source.name} of {module.stat().st_size // 1000} kB: size",
            "--concat",
            "B",
            concat,
            size,
            1,
        )


def loading() -> Iterator[Row]:
    """Needs a GPU."""
    folder, cuda = scratch("loading"), toolkit()
    for title, cubins in workloads():
        solid = [
            f"--object={folder}/k.o",
            f"--source={folder}/k.c",
            f"--header={folder}/k.fatbin.h",
        ]
        plain = [f"--object={folder}/zstd.o", f"--header={folder}/zstd.fatbin.h"]
        sources = [ROOT / "bench/load.cpp", folder / "k.c", folder / "k.o", folder / "zstd.o"]
        flags = [
            f"-I{folder}",
            f"-I{cuda}/include",
            f"-L{cuda}/lib64/stubs",
            "-lcuda",
            "-lzstd",
        ]
        run(
            *make_solid(folder, cubins, *solid),
            [FATBIN, f"--create={folder}/zstd.fatbin", "--compress-all", *images(cubins)],
            [FATBIN, "embed", folder / "zstd.fatbin", "--name=zstd", *plain],
            [tool("g++"), "-O2", *sources, *flags, "-o", folder / "load"],
        )
        driver, ours = map(float, output_of([folder / "load"]).split())
        yield Row(
            f"SOLID, {title}: unpack and load", "cuModuleLoadData, zstd", "ms", driver, ours, 0.9
        )

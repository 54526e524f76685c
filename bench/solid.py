"""Solid packs against fatbinary's size mode, and the cost of unpacking them."""

from collections.abc import Iterator
from pathlib import Path

from measure import FATBIN, ROOT, Command, Row, output_of, race, run, scratch, tool, toolkit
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
    folder, name = scratch("solid"), "fatbinary --compress-mode=size"

    def kilobytes(file: str) -> float:
        return (folder / file).stat().st_size / 1000

    for title, cubins in workloads():
        peer: Command = [tool("fatbinary"), f"--create={folder}/peer", "--compress-mode=size"]
        ours = make_solid(folder, cubins, f"--pack={folder}/usual")
        times = race(3, [[*peer, *images(cubins)]], ours)
        run(*make_solid(folder, cubins, f"--pack={folder}/small", "--compress-mode=size"))
        yield Row(f"SOLID, {title}: time to make", name, "ms", *times, 10)
        yield Row(f"SOLID, {title}: size", name, "kB", kilobytes("peer"), kilobytes("usual"), 1.5)
        what = f"SOLID with COMPRESS size, {title}: size"
        yield Row(what, name, "kB", kilobytes("peer"), kilobytes("small"), 1.9)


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
        peer, ours = map(float, output_of([folder / "load"]).split())
        yield Row(
            f"SOLID, {title}: unpack and load", "cuModuleLoadData, zstd", "ms", peer, ours, 1 / 4
        )

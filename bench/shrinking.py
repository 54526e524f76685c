"""`fatbin shrink` beside nvprune and cp."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from measure import (
    CACHE,
    FATBIN,
    Command,
    Cost,
    Row,
    compare,
    peak_megabytes,
    run,
    scratch,
    tool,
    toolkit_library,
)


def from_conda_forge(name: str, *packages: str) -> Path:
    folder = CACHE / "packages" / name
    if not (folder / "done").exists():
        shutil.rmtree(folder, ignore_errors=True)
        create: Command = [tool("micromamba"), "create", "-qy", "--no-deps", "-c", "conda-forge"]
        run([*create, "-p", folder, *packages])
        (folder / "done").touch()
    return folder


def afresh(command: Command) -> Cost:
    """Freeing the last result is no part of the work. It is the command's last word."""
    Path(command[-1]).unlink(missing_ok=True)
    return run(command)


def milliseconds(*commands: Command) -> list[float]:
    contenders = [lambda command=command: afresh(command) for command in commands]
    return [1000 * cost.wall for cost in compare(7, *contenders)]


def shrink(file: Path, output: Path) -> Command:
    return [FATBIN, "shrink", file, "--gpu=90", "-o", output]


def archives() -> Iterator[Row]:
    folder = from_conda_forge("cublas", "libcublas-static=12.8.4.1")
    nvprune = from_conda_forge("nvprune", "cuda-nvprune=13.2") / "bin/nvprune"
    archive = next(folder.glob("targets/*/lib/libcublasLt_static.a"))
    theirs, ours = (scratch("archives") / name for name in ("theirs.a", "ours.a"))
    # With -arch=sm_90 alone, nvprune drops the sm_90a code that this GPU runs.
    gpus = [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in ("90", "90a")]
    peer: Command = [nvprune, *gpus, archive, "-o", theirs]
    what = "Prune libcublasLt_static.a"
    times = milliseconds(peer, shrink(archive, ours))
    yield Row(f"{what}: time", "nvprune", "ms", times[0], times[1], 2)
    memory = peak_megabytes(peer), peak_megabytes(shrink(archive, ours))
    yield Row(f"{what}: memory", "nvprune", "MB", *memory, 4)
    yield Row(f"{what}: size", "nvprune", "B", theirs.stat().st_size, ours.stat().st_size, 1)


def library_of(copies: int, module: Path) -> Path:
    source = module.with_name(f"{copies}.s")
    source.write_text(
        f""".rept {copies}
        .section .nv_fatbin, "a"
        1: .incbin "{module}"
        .section .nvFatBinSegment, "aw"
        .long 0x466243b1, 1
        .quad 1b, 0
        .endr
        .section .note.GNU-stack, ""
        """
    )
    run([tool("gcc"), "-shared", source, "-o", source.with_suffix(".so")])
    return source.with_suffix(".so")


def libraries() -> Iterator[Row]:
    folder = scratch("libraries")
    for name in ("libcublasLt", "libcusparse"):
        library = toolkit_library(f"{name}.so*")
        copy: Command = ["cp", "--reflink=never", library, folder / "copy"]
        times = milliseconds(copy, shrink(library, folder / "shrunk"))
        yield Row(f"Prune {name}.so", "cp", "ms", times[0], times[1], 1 / 3)

    source = folder / "k.cu"
    source.write_text("__device__ int a[4000] = {1};\n__global__ void k(int* x) { *x = a[*x]; }")
    module = folder / "k.fatbin"
    run([tool("nvcc"), "-fatbin", "-arch=all-major", source, "-o", module])
    small, large = milliseconds(
        *(shrink(library_of(n, module), folder / "out") for n in (500, 5000))
    )
    yield Row("Prune a library of 5,000 modules", "10 x 500", "ms", 10 * small, large, 1 / 1.2)

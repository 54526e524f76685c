"""One pack for a whole library, beside fatbinary 13.5. The peer needs about an hour of CPU time."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import (
    DEPS,
    FATBIN,
    Command,
    Row,
    output_of,
    peak_megabytes,
    run,
    scratch,
    toolkit_library,
)
from shrinking import from_conda_forge

KINDS = {".cubin": "elf", ".ptx": "ptx"}


def ggml() -> Path:
    """A machine without conda-forge can name a copy of the library, or a pack of it."""
    if "FATBIN_BENCH_GGML" in os.environ:
        return Path(os.environ["FATBIN_BENCH_GGML"])
    os.environ["CONDA_OVERRIDE_CUDA"] = "12.9"
    return from_conda_forge("llama", "llama.cpp=7880=cuda129*") / "lib/libggml-cuda.so"


def peer(images: list[str], output: Path, *options: str) -> tuple[int, float]:
    """The size and CPU time of one module in size mode."""
    fatbinary = DEPS / "cuda-newest/bin/fatbinary"
    cost = run([fatbinary, "-64", f"--create={output}", "--compress-mode=size", *options, *images])
    return output.stat().st_size, cost.cpu


def peer_totals(library: Path, folder: Path, *options: str) -> tuple[float, float]:
    """Megabytes and CPU seconds. Images other than cubins and PTX count as they are stored."""
    modules: dict[str, list[str]] = defaultdict(list)
    for file in sorted((folder / "images").iterdir(), key=lambda file: -file.stat().st_size):
        number, arch = file.name.split(".")[-3:-1]
        modules[number].append(f"--image3=kind={KINDS[file.suffix]},sm={arch[3:]},file={file}")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        costs = list(
            pool.map(lambda n: peer(modules[n], folder / f"{n}.fatbin", *options), modules)
        )
    listing = json.loads(output_of([FATBIN, "list", "--json", library]))
    others = sum(image["stored_size"] for image in listing if image["kind"] not in ("cubin", "ptx"))
    return (sum(size for size, _ in costs) + others) / 1e6, sum(cpu for _, cpu in costs)


def rows_for(name: str, library: Path, over_concat: float) -> Iterator[Row]:
    folder = scratch(f"solid-{name}")
    run([FATBIN, "extract", library, "--kind=cubin,ptx", "-o", folder / "images"])
    size_mode, peer_time = peer_totals(library, folder)
    concat, _ = peer_totals(library, folder, "--concat")
    pack = folder / "pack"
    command: Command = [FATBIN, "embed", library, "--solid", f"--pack={pack}"]
    time = run(command).cpu
    yield Row(f"{name}, SOLID: size", "--concat", "MB", concat, pack.stat().st_size / 1e6, 1.25)
    yield Row(f"{name}, SOLID: CPU time", "size mode", "s", peer_time, time, 10)
    run([*command, "--compress-mode=size"])
    what, size = f"{name}, SOLID with COMPRESS size: size", pack.stat().st_size / 1e6
    yield Row(what, "--concat", "MB", concat, size, over_concat)
    if name == "ggml-cuda":
        yield Row(what, "size mode", "MB", size_mode, size, 3.7)


def ggml_rows() -> Iterator[Row]:
    return rows_for("ggml-cuda", ggml(), 2.3)


def cusparse_rows() -> Iterator[Row]:
    return rows_for("cuSPARSE", toolkit_library("libcusparse.so*"), 1.5)


def cusolver_rows() -> Iterator[Row]:
    return rows_for("cuSOLVER", toolkit_library("libcusolver.so*"), 1.5)


def memory() -> Iterator[Row]:
    """The pack itself is in memory twice, so that much is allowed on top."""
    pack = scratch("solid-memory") / "pack"
    peaks = []
    for copies in (1, 3):
        peak = peak_megabytes([FATBIN, "embed", *[ggml()] * copies, "--solid", f"--pack={pack}"])
        peaks.append(peak - 2 * pack.stat().st_size / 1e6)
    yield Row("ggml-cuda three times, SOLID: memory", "once", "MB", peaks[0], peaks[1], 1 / 1.2)

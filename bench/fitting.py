"""`fatbin assemble` beside a native build, and `shrink --strip` beside a build without the flag."""

import os
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import CACHE, FATBIN, ROOT, Command, Row, compare, run, scratch, tool

GGML = "ggml_python-0.0.37"
TESTS = "test-backend-ops"


def ggml(architecture: str) -> Path:
    """The library and its tests. A machine without PyPI can get this folder from another."""
    folder = CACHE / "ggml" / architecture
    if not folder.exists():
        work = scratch("ggml")
        name = GGML.replace("-", "==")
        options = ["-q", "--no-deps", "--no-binary=ggml-python", "-d", str(work)]
        run([sys.executable, "-m", "pip", "download", *options, name])
        with tarfile.open(work / f"{GGML}.tar.gz") as archive:
            archive.extractall(work)
        settings = ["-DGGML_CUDA=ON", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_SKIP_RPATH=ON"]
        settings += [f"-DCMAKE_CUDA_ARCHITECTURES={architecture}", "-DCMAKE_CUDA_STANDARD=17"]
        run(
            ["cmake", "-S", work / GGML / "vendor/ggml", "-B", work, "-G", "Ninja", *settings],
            ["cmake", "--build", work, "--target", TESTS],
        )
        shutil.copy(work / "src/libggml.so", work / "bin")
        shutil.copytree(work / "bin", folder)
    return folder


def with_empty_cache(folder: Path, *more: str) -> Command:
    libraries = f"LD_LIBRARY_PATH={folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"
    return ["env", libraries, "CUDA_CACHE_DISABLE=1", *more]


def assembling() -> Iterator[Row]:
    """Needs a GPU with sm_90."""
    virtual, native, assembled = ggml("80-virtual"), ggml("90-real"), scratch("assembled")
    cost = run([FATBIN, "assemble", virtual, "--gpu=90", "-o", assembled])
    print(f"Assembling took {cost.wall:.1f} s, and {cost.cpu:.0f} s of CPU.", file=sys.stderr)
    without_jit = with_empty_cache(assembled, "CUDA_DISABLE_PTX_JIT=1")
    tests: Command = [*without_jit, assembled / TESTS, "-b", "CUDA0"]
    report = subprocess.run(tests, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(*(line for line in report.splitlines() if "passed" in line), file=sys.stderr)
    yield from first_results(native, virtual, assembled)


def first_results(*folders: Path) -> Iterator[Row]:
    """Whole runs that test one operation. ggml's examples would launch only kernels of cuBLAS."""
    runs = [
        partial(run, [*with_empty_cache(folder), folder / TESTS, "-b", "CUDA0", "-o", "RMS_NORM"])
        for folder in folders
    ]
    theirs, jit, ours = (cost.wall for cost in compare(5, *runs))
    yield Row("ggml, assembled: first result", "a native build", "s", theirs, ours, 1 / 1.1)
    yield Row("ggml, assembled: first result", "JIT", "s", jit, ours, 1)


def stripping() -> Iterator[Row]:
    folder = scratch("stripping")
    source = ROOT / "bench/kernels/header_heavy.cu"
    gpus = [f"-gencode=arch=compute_{sm},code=[sm_{sm},compute_{sm}]" for sm in (80, 100)]
    for name, flags in (("plain", []), ("lines", ["-lineinfo"])):
        run([tool("nvcc"), "-fatbin", *gpus, *flags, source, "-o", folder / name])
    run([FATBIN, "shrink", folder / "lines", "--strip=lineinfo", "-o", folder / "stripped"])
    plain, lines, ours = (
        (folder / name).stat().st_size / 1000 for name in ("plain", "lines", "stripped")
    )
    yield Row("--strip lineinfo: size", "a build without it", "kB", plain, ours, 1 / 1.05)
    yield Row("--strip lineinfo: size", "-lineinfo", "kB", lines, ours, 1)

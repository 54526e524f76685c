"""The host's time for a typed launch, against that for <<<>>>."""

from collections.abc import Iterator
from pathlib import Path

from measure import CACHE, PREFIX, ROOT, Row, output_of, run, tool

PROJECT = f"""cmake_minimum_required(VERSION 3.25)
project(launching LANGUAGES CXX CUDA)
find_package(Fatbin CONFIG REQUIRED)
set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
add_fatbin(kernels SOURCES "{ROOT}/bench/kernels/launching.cu")
add_executable(timer "{ROOT}/bench/launching.cu")
target_compile_features(timer PRIVATE cuda_std_17)
embed_fatbin(timer kernels)
"""


def build() -> Path:
    folder = CACHE / "launching"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "CMakeLists.txt").write_text(PROJECT)
    options = ["-GNinja", "-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_PREFIX_PATH={PREFIX}"]
    run(
        [tool("cmake"), "-S", folder, "-B", folder / "build", *options],
        [tool("cmake"), "--build", folder / "build"],
    )
    return folder / "build/timer"


def launching() -> Iterator[Row]:
    """Needs a GPU. Each figure is the median of 300 batches, and the two ways take turns."""
    for line in output_of([build()]).splitlines():
        chevrons, typed, case = line.split(maxsplit=2)
        yield Row(f"A typed launch {case}", "<<<>>>", "µs", float(chevrons), float(typed), 1 / 1.05)

"""A library of 200 modules under shrink_fatbins(SOLID), against its twin in size mode."""

import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import CACHE, PREFIX, ROOT, Row, output_of, run, tool

PROJECT = f"""cmake_minimum_required(VERSION 3.25)
project(first_use LANGUAGES CXX CUDA)
find_package(Fatbin CONFIG REQUIRED)
set(CMAKE_CUDA_ARCHITECTURES 80-real 86-real 90)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_library(modules OBJECT)
foreach(n RANGE 1 200)
  file(CONFIGURE OUTPUT m${{n}}.cu
       CONTENT "#define MODULE @n@\\n#include \\"{ROOT}/bench/kernels/first_use.cu\\"\\n")
  target_sources(modules PRIVATE "${{PROJECT_BINARY_DIR}}/m${{n}}.cu")
endforeach()
foreach(name twin solid)
  add_library(${{name}} MODULE)
  target_link_libraries(${{name}} PRIVATE modules)
endforeach()
shrink_fatbins(twin COMPRESS size)
shrink_fatbins(solid SOLID COMPRESS size)
add_executable(timer "{ROOT}/bench/first_use.cpp")
target_compile_features(timer PRIVATE cxx_std_17)
target_link_libraries(timer PRIVATE ${{CMAKE_DL_LIBS}})
"""


def build() -> Path:
    folder = CACHE / "first-use"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "CMakeLists.txt").write_text(PROJECT)
    options = ["-GNinja", "-DCMAKE_BUILD_TYPE=Release", f"-DCMAKE_PREFIX_PATH={PREFIX}"]
    # The libraries are made afresh by the tool of today.
    for library in folder.glob("build/lib*.so"):
        library.unlink()
    run(
        [tool("cmake"), "-S", folder, "-B", folder / "build", *options],
        [tool("cmake"), "--build", folder / "build", f"-j{len(os.sched_getaffinity(0))}"],
    )
    return folder / "build"


def first_use() -> Iterator[Row]:
    """Needs a GPU. Each figure is a median, and the two libraries take turns."""
    folder = build()
    libraries = [folder / "libtwin.so", folder / "libsolid.so"]

    def timed(*words: str | Path) -> list[float]:
        return [float(word) for word in output_of([folder / "timer", *words]).split()]

    def in_new_processes(what: str, repeats: int) -> list[list[float]]:
        """Milliseconds: of both libraries in all, and of both once CUDA has started."""
        samples: dict[Path, list[list[float]]] = {library: [] for library in libraries}
        for turn in range(repeats):
            for library in libraries[:: 1 if turn % 2 else -1]:
                samples[library].append(timed(what, library))
        return [
            [statistics.median(pair[part] for pair in samples[own]) / 1000 for own in libraries]
            for part in (0, 1)
        ]

    title, peer = "SOLID, 200 modules", "size mode"
    (twin, ours), _ = in_new_processes("open", 201)
    yield Row(f"{title}: start-up", peer, "ms", twin, ours, 1)
    (twin, ours), alone = in_new_processes("result", 21)
    yield Row(f"{title}: from start-up to the first result", peer, "ms", twin, ours, 1 / 1.1)
    print("The first launch alone takes {:.2f} and {:.2f} ms.".format(*alone), file=sys.stderr)
    for way, name in (("by_chevrons", "<<<>>>"), ("by_address", "cudaLaunchKernel")):
        twin, ours = timed(way, *libraries)
        yield Row(f"{title}: a later `{name}`", peer, "µs", twin, ours, 1 / 1.02)

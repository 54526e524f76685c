"""The cubins that the benchmarks pack: our own, and some of the toolkit's cuRAND."""

import hashlib
import json
import os
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import CACHE, FATBIN, ROOT, output_of, run, scratch, tool, toolkit_library

ARCHITECTURES = ("80", "86", "89", "90", "100", "120")
KERNELS = ROOT / "bench/kernels"

Cubins = dict[str, Path]


def own_cubins() -> Cubins:
    """Compiled once per source and toolkit, which takes several minutes."""
    source = KERNELS / "workload.cu"
    key = source.read_text().split() + [output_of([tool("nvcc"), "--version"])]
    folder = CACHE / f"workload-{hashlib.sha256(''.join(key).encode()).hexdigest()[:12]}"
    folder.mkdir(parents=True, exist_ok=True)
    arch_list = "\\,".join(f"{arch}0" for arch in ARCHITECTURES)

    def compile_for(arch: str) -> Path:
        cubin = folder / f"{arch}.cubin"
        if not cubin.exists():
            partial = cubin.with_suffix(".partial")
            macro = ["-U__CUDA_ARCH_LIST__", f"-D__CUDA_ARCH_LIST__={arch_list}"]
            run([tool("nvcc"), "-cubin", f"-arch=sm_{arch}", *macro, source, "-o", partial])
            partial.rename(cubin)
        return cubin

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return dict(zip(ARCHITECTURES, pool.map(compile_for, ARCHITECTURES), strict=True))


def curand_cubins() -> Cubins:
    """The largest module of cuRAND."""
    library = toolkit_library("libcurand.so*")
    sizes: dict[int, int] = defaultdict(int)
    for image in json.loads(output_of([FATBIN, "list", "--json", library])):
        if image["kind"] == "cubin" and image["arch"] in ARCHITECTURES:
            sizes[image["container"]] += image["size"]
    largest = max(sizes, key=lambda container: sizes[container])
    folder = scratch("curand")
    run([FATBIN, "extract", library, "-o", folder, "--kind=cubin"])
    return {arch: next(folder.glob(f"*.{largest}.sm_{arch}.cubin")) for arch in ARCHITECTURES}


def images(cubins: Cubins) -> list[str]:
    return [f"--image3=kind=elf,sm={arch},file={file}" for arch, file in cubins.items()]

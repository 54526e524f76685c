"""`shrink --solid` on wheels from PyPI, with every GPU kept."""

import json
import os
import statistics
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

from measure import CACHE, FATBIN, ROOT, Command, Row, output_of, run, scratch

PLATFORMS = ["--platform=manylinux_2_28_x86_64", "--platform=manylinux2014_x86_64"]


def from_pypi(name: str, version: str) -> Path:
    folder = CACHE / "wheels" / f"{name}-{version}"
    if not list(folder.glob("*.whl")):
        options = ["-q", "--no-deps", "--only-binary=:all:", "--python-version=3.12", *PLATFORMS]
        run([sys.executable, "-m", "pip", "download", *options, f"{name}=={version}", "-d", folder])
    return next(folder.glob("*.whl"))


def shrunk(file: Path, *options: str) -> Path:
    output = scratch("finished") / file.name
    cost = run([FATBIN, "shrink", file, *options, "-o", output])
    print(f"{' '.join(options)} took {cost.cpu:.0f} s of CPU on {file.name}.", file=sys.stderr)
    return output


def pytorch_wheel() -> Iterator[Row]:
    wheel = from_pypi("torch", "2.11.0")
    before = wheel.stat().st_size / 1e6
    for mode, goal in (("balance", 380), ("size", 350)):
        result = shrunk(wheel, "--solid", f"--compress-mode={mode}")
        after = result.stat().st_size / 1e6
        yield Row(f"PyTorch's wheel, --solid, {mode}", "PyPI", "MB", before, after, before / goal)
    members = zipfile.ZipFile(result).infolist()
    (decoder,) = [member for member in members if "libfatbin_decoder" in member.filename]
    yield Row("The decoder in that wheel", "limit", "kB", 150, decoder.file_size / 1000, 1)


def pytorch_for_one_gpu() -> Iterator[Row]:
    site = CACHE / "pytorch"
    if not site.exists():
        options = ["-q", "--no-compile", "--only-binary=:all:", "--python-version=3.12", *PLATFORMS]
        options += [f"--platform=manylinux_2_{glibc}_x86_64" for glibc in (18, 24, 25, 26, 27)]
        wanted = ["torch==2.11.0", "torchvision==0.26.0"]
        run([sys.executable, "-m", "pip", "install", *options, "--target", site, *wanted])
    folders, result = [site / name for name in ("torch", "torchvision", "nvidia")], scratch("one")
    run([FATBIN, "shrink", *folders, "--gpu=90", "--solid", "-o", result])
    before, after = (
        sum(file.stat().st_size for folder in some for file in folder.rglob("*") if file.is_file())
        / 1e6
        for some in (folders, [result])
    )
    yield Row("PyTorch, --gpu 90 --solid", "PyPI", "MB", before, after, before / 2200)


def device_megabytes(file: Path) -> float:
    images = json.loads(output_of([FATBIN, "list", "--json", file]))
    return float(sum(image["stored_size"] for image in images) / 1e6)


def static_runtimes() -> Iterator[Row]:
    """CuPy links the static runtime. The peer is allowed zstd, whatever driver that needs."""
    for release in (12, 13):
        archive = zipfile.ZipFile(from_pypi(f"cupy-cuda{release}x", "14.2.0"))
        (name,) = [name for name in archive.namelist() if "/thrust.cpython" in name]
        library = Path(archive.extract(name, scratch("cupy")))
        peer = device_megabytes(shrunk(library, "--compress-mode=size", "--driver=12.4"))
        result = shrunk(library, "--solid")
        images = json.loads(output_of([FATBIN, "list", "--json", result]))
        if not all(image["solid"] for image in images):
            raise SystemExit(f"some of {name} has stayed out of the pack")
        # The sections of the loader count too.
        sizes = [line.split() for line in output_of(["size", "-A", result]).splitlines()]
        ours = sum(int(row[1]) for row in sizes if row and "fatbin" in row[0]) / 1e6
        yield Row(
            f"CuPy's Thrust for CUDA {release}, --solid", "size mode", "MB", peer, ours, 1 / 0.65
        )


TIMED = """import json, resource, runpy, sys, time
start = time.perf_counter()
import torch
imported = time.perf_counter()
x = torch.ones(1000, device="cuda")
assert (x + x).sum().item() == 2000
first = time.perf_counter()
runpy.run_path(sys.argv[1])
whole = time.perf_counter()
launches = []
for _ in range(21):
    began = time.perf_counter()
    for _ in range(2000):
        x.add_(1)
    torch.cuda.synchronize()
    launches.append((time.perf_counter() - began) / 2000 * 1e6)
memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
print(json.dumps([imported - start, first - start, whole - start, sorted(launches)[10], memory]))
"""


def pytorch_running() -> Iterator[Row]:
    """Needs a GPU and PyTorch. Two copies of its folder take turns, and each figure is a median."""
    found = find_spec("torch")
    if not found or not found.origin:
        raise SystemExit("PyTorch is not installed")
    original = Path(found.origin).parent
    sites, bytecode = [scratch("plain"), scratch("solid")], scratch("bytecode")
    run(
        ["cp", "-a", original, sites[0]],
        [FATBIN, "shrink", original, "--solid", "-o", sites[1] / "torch"],
    )
    for site in sites:
        (site / "nvidia").symlink_to(original.parent / "nvidia")

    def measured(site: Path) -> list[float]:
        command: Command = [sys.executable, "-c", TIMED, ROOT / "tests/gpu/pytorch_workload.py"]
        # Without cached bytecode, compiling it would drown what is measured.
        cache = {"PYTHONPYCACHEPREFIX": str(bytecode), "PYTHONDONTWRITEBYTECODE": ""}
        env = {**os.environ, **cache, "PYTHONPATH": str(site), "PYTHONWARNINGS": "ignore"}
        output = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE, text=True)
        print(site.name, figures := output.stdout.splitlines()[-1], file=sys.stderr)
        return list(json.loads(figures))

    # The first round only fills the caches.
    rounds = [
        {site: measured(site) for site in sites[:: 1 if turn % 2 else -1]} for turn in range(6)
    ]
    figures = [
        ("`import torch`", "s", 1.05),
        ("the first result", "s", 1.05),
        ("all 16 results", "s", 1.1),
        ("a later launch", "µs", 1.02),
        ("resident memory", "MB", 1.25),
    ]
    for index, (what, unit, most) in enumerate(figures):
        peer, ours = (statistics.median(one[site][index] for one in rounds[1:]) for site in sites)
        yield Row(f"PyTorch, --solid: {what}", "as shipped", unit, peer, ours, 1 / most)

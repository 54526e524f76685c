"""The rules for which GPU takes which image, against ptxas and nvlink of every toolkit."""

import bisect
import ctypes
import os
import re
import struct
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.tools import dependency, fatbin, read, run, toolkit, write

DOUBT = "does not promise|nvlink 13.5 takes"
TEGRA = {53, 62, 72, 87, 88}


def number(arch):
    return int(arch.rstrip("af"))


def in_parallel(work, jobs):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return dict(zip(jobs, pool.map(work, jobs), strict=True))


class Toolkit:
    def __init__(self, root, ptx_version):
        self.bin, self.version = root / "bin", ptx_version
        self.folder = Path(f"ptx-{ptx_version}")
        listing = run(self.bin / "ptxas", "--help").stdout
        self.archs = sorted(set(re.findall(r"'sm_(\d+[af]?)'", listing)))

    def ptx(self, arch, version=None):
        version = version or self.version
        text = f".version {version}\n.target sm_{arch}\n.address_size 64\n"
        return write(self.folder / f"{arch}-{version}.ptx", text + ".visible .global .b8 marker;")

    def library(self, arch):
        """A fatbin with one relocatable cubin."""
        cubin, packed = self.folder / f"{arch}.cubin", self.folder / f"{arch}.fatbin"
        run(self.bin / "ptxas", "-c", f"-arch=sm_{arch}", self.ptx(arch), "-o", cubin)
        fatbin(f"--create={packed}", f"--image3=kind=elf,sm={arch},file={cubin}")
        return packed

    def assembles(self, ptx, target):
        command = [self.bin / "ptxas", f"-arch=sm_{target}", ptx, "-o", os.devnull]
        result = run(*command, status=None)
        assert result.returncode == 0 or re.search(r"target|SM version", result.output), result
        return result.returncode == 0

    def knows(self, arch, version):
        file = write("k.ptx", read(self.ptx(arch, version)) + b".entry k() { ret; }")
        command = [self.bin / "ptxas", f"-arch=sm_{arch}", file, "-o", os.devnull]
        return run(*command, status=None).returncode == 0

    def links(self, library, target):
        """nvlink only warns when it drops an input, so the result is searched."""
        linked = self.folder / f"{library.parent}-{library.stem}-{target}"
        run(self.bin / "nvlink", f"-arch=sm_{target}", library, "-o", linked, status=None)
        return linked.exists() and b"marker" in read(linked)


@pytest.fixture
def toolkits():
    older = [Toolkit(dependency("cuda-12.4"), "8.4"), Toolkit(dependency("cuda-12.9"), "8.8")]
    return [*older, Toolkit(toolkit(), "9.0"), Toolkit(dependency("cuda-newest"), "9.5")]


def verdicts(file, gpus, *options):
    """For each GPU: "yes", "doubtful" or "no"."""
    output = fatbin("check", file, f"--gpu={','.join(gpus)}", *options, status=None).output
    found = re.findall(r": sm_(\w+) (runs|links|has) (.*)", output)
    return {
        gpu: "yes" if word != "has" else "doubtful" if re.search(DOUBT, rest) else "no"
        for gpu, word, rest in found
    }


def as_asked(target):
    """To `check`, a plain number allows any link for that GPU; `f` rules out the code for `a`."""
    return target if target.endswith(("a", "f")) else f"{target}f"


def test_ptx_goes_where_ptxas_takes_it(toolkits):
    for kit in toolkits:
        renamed = ["101", "101a", "101f"] if "110" in kit.archs else []
        sources = {arch: kit.ptx(arch) for arch in kit.archs + renamed}
        pairs = [(arch, target) for arch in sources for target in kit.archs]
        taken = in_parallel(
            lambda p, kit=kit, files=sources: kit.assembles(files[p[0]], p[1]), pairs
        )
        gpus = [arch for arch in kit.archs if arch.isdigit()]
        for arch, file in sources.items():
            links = verdicts(file, map(as_asked, kit.archs), "--relocatable")
            for target in kit.archs:
                expected = "yes" if taken[arch, target] else "no"
                assert links[as_asked(target)] == expected, (kit.bin, arch, target)
            # The driver compiles for the very GPU, as ptxas does for `a`.
            jit = {gpu: taken.get((arch, f"{gpu}a"), taken[arch, gpu]) for gpu in gpus}
            expected = {gpu: "yes" if jit[gpu] else "no" for gpu in gpus}
            assert verdicts(file, gpus) == expected, (kit.bin, arch)
            if kit is toolkits[-1]:
                assert_solid_pack_keeps(file, links)


def test_cubins_go_where_nvlink_takes_them(toolkits):
    taken, files = defaultdict(set), {}
    for kit in toolkits:
        own = in_parallel(kit.library, kit.archs)
        # A newer nvlink also gets what an older toolkit made under the name that was dropped.
        inputs = own | {arch: files[arch] for arch in files if number(arch) == 101}
        pairs = [(arch, target) for arch in inputs for target in kit.archs]
        results = in_parallel(lambda p, kit=kit, files=inputs: kit.links(files[p[0]], p[1]), pairs)
        for pair, result in results.items():
            taken[pair].add(result)
        files |= own

    def consensus(arch, target):
        # To `check`, 110 also names the GPU as CUDA 12 knew it.
        target = target.replace("110", "101") if number(arch) == 101 else target
        results = taken[arch, target]
        return "doubtful" if len(results) == 2 else "yes" if True in results else "no"

    seen = set()
    for arch, file in files.items():
        targets = [target for source, target in taken if source == arch]
        links = verdicts(file, map(as_asked, targets), "--relocatable")
        runs = verdicts(file, filter(str.isdigit, targets))
        for target in targets:
            expected = consensus(arch, target)
            if arch.endswith("a") and not target.endswith("a"):
                # nvlink stopped taking these after 13.0, since the result claims too many GPUs.
                expected = "no"
                assert False in taken[arch, target] or target not in toolkits[-1].archs
            assert links[as_asked(target)] == expected, (arch, target)
            seen.add(expected)
        for gpu, verdict in runs.items():
            expected = consensus(arch, f"{gpu}a" if f"{gpu}a" in targets else gpu)
            within_family = number(arch) // 10 == int(gpu) // 10 and number(arch) < int(gpu)
            if within_family and int(gpu) in TEGRA:
                expected = "doubtful"
            elif (arch, gpu) == ("87", "89"):
                expected = "no"
            assert verdict == expected, (arch, gpu)
        assert len(runs) >= 10
        assert_solid_pack_keeps(file, links | runs)
    assert seen == {"yes", "doubtful", "no"}


def assert_solid_pack_keeps(file, verdict_for):
    fatbin("embed", file, "--name=k", "--solid", "--compress-mode=speed", "--pack=k.fatpack")
    pack = read("k.fatpack")
    stored, size = struct.unpack_from("<II", pack, 24)
    directory = ctypes.create_string_buffer(size)
    ctypes.CDLL("libzstd.so.1").ZSTD_decompress(directory, size, pack[32:], stored)
    # The two bounds stand before the entry's header, which starts with its kind and format.
    (bounds,) = re.findall(rb"(.{8})[\x01\x02]\x00\x01\x01..\x00\x00", directory.raw, re.S)
    first, last = struct.unpack("<II", bounds)
    for target, verdict in verdict_for.items():
        assert verdict == "no" or first <= number(target) <= last, (file, target)


def test_gpus_are_as_old_as_the_first_ptx_version_that_has_them(toolkits):
    """Each PTX version came with one CUDA release, which `check` names for any PTX of it."""
    kit = toolkits[-1]
    minors = {6: 6, 7: 9, 8: 9, 9: 6}
    versions = [f"{major}.{minor}" for major in minors for minor in range(minors[major])]

    def driver(version, gpu):
        answer = fatbin("check", kit.ptx("50", version), f"--gpu={gpu}").stdout
        return re.search(r"driver for CUDA (\S+)", answer)[1]

    for gpu in filter(str.isdigit, kit.archs):
        index = bisect.bisect(versions, False, key=lambda v, gpu=gpu: kit.knows(gpu, v))
        # PTX 8.6 came with a driver alone. The first toolkit with these GPUs was 12.8.
        first = "8.7" if versions[index] == "8.6" else versions[index]
        assert driver("6.0", gpu) == driver(first, "50"), gpu

"""`list` and `check` on NVIDIA's libraries. Every toolkit of the tests has cuBLAS."""

import json
import mmap
import re
import resource
from collections import Counter

import pytest

from support.container import entries
from support.libraries import as_json
from support.resources import assert_same_as_cuobjdump
from support.tools import absent, fatbin, refusal, toolkit

OTHERS = [
    "curand",
    "cufft",
    "cusparse",
    "cusolver",
    "nccl",
    "cudnn_cnn",
    "cudnn_engines_precompiled",
]


def installed(*names):
    found = [sorted(toolkit().glob(f"lib64/lib{name}.so*")) for name in names]
    return [paths[0] for paths in found if paths]


def test_finds_what_a_plain_search_finds():
    for path in installed("cublasLt", "cufft", "cusparse") or pytest.fail("there is no cuBLAS"):
        expected, end = Counter(), 0
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            while (start := data.find(bytes.fromhex("50ed55ba01001000"), end)) >= 0:
                end = start + 16 + int.from_bytes(data[start + 8 : start + 16], "little")
                expected.update((e.kind, e.arch, len(e.stored)) for e in entries(data[start:end]))
        images = as_json("list", path)
        assert Counter((i["kind"], i["arch"], i["stored_size"]) for i in images) == expected
        assert {image["section"] for image in images} > {".nv_fatbin"}


def test_verdicts():
    for path in installed("cublas", "cublasLt", *OTHERS):
        result = fatbin("check", path, "--gpu=70,75,80,89,90,100,120", status=1)
        (failure,) = result.stderr.splitlines()
        assert "sm_70 has no usable image" in failure and "serves sm_75, 80, 86" in failure
        assert "ARCHITECTURES" not in result.output
    (path,) = installed("cublas")
    assert "in container" in refusal("check", path, "--gpu=89", "--every-container")


@pytest.mark.parametrize("name", ["curand", "cublas", "cusparse", "cudnn_cnn"])
def test_verdicts_after_pruning(name):
    (path,) = installed(name) or installed("cublas")
    assert "it serves sm_75, 80" in refusal("shrink", path, "--gpu=70", "-o", "pruned")
    fatbin("shrink", path, "--gpu=90", "-o", "pruned")
    errors = fatbin("check", "pruned", "--gpu=75,80,89,90,100,110,120", status=1).stderr
    assert set(re.findall(r": sm_(\d+) has no", errors)) == {"75", "80", "89", "100", "110", "120"}


def test_kernels_of_gigabytes_of_code_in_little_memory():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20, 400 << 20))

    options = {"preexec_fn": limit, "env": {"FATBIN_THREADS": 2}}
    answer = as_json("list", "--by=kernel", *installed("cublasLt"), **options)
    assert sum(kernel["size"] for kernel in answer["kernels"]) > 1e9


@pytest.mark.parametrize("name", ["curand", "cusparse"])
def test_resources_are_those_of_cuobjdump(name):
    found = sorted(toolkit().glob(f"lib64/lib{name}.so.*"))
    assert assert_same_as_cuobjdump(found[0] if found else absent(f"there is no lib{name}")) > 1000


def test_no_false_find_in_the_libraries_of_the_system():
    images = json.loads(fatbin("list", "--json", "/usr/lib/x86_64-linux-gnu", status=None).stdout)
    cuda = re.compile(r"lib(cu|nv|np|nccl)[^/]*$")
    assert [image["file"] for image in images if not cuda.search(image["file"])] == []

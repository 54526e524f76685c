"""Which images `fatbin shrink` keeps, and how it stores them."""

import json
import random
import re

import pytest

from support import libraries
from support.container import entries, slots
from support.programs import MAIN, TRIPLE, listed_images
from support.samples import cubin, image, packed
from support.shrinking import EVERY_ARCH, containers_in, module, section, shrink
from support.tools import cuobjdump, fatbin, nvcc, read, refusal, write

GPUS = ["75", "80", "86", "89", "90", "100", "103", "120", "121"]


def kept(given, *options):
    """The rules go by the labels, so one sample of each kind serves, with its label changed."""
    body = b""
    for slot in given.split(", "):
        kind, arch = slot.split()
        sample = {"cubin": "elf:90", "ptx": "ptx:75", "ltoir": "nvvm:90"}[kind]
        entry = bytearray(read(packed("one.fatbin", sample))[16:])
        entry[28:32] = int(arch.rstrip("af")).to_bytes(4, "little")
        entry[42] |= {"a": 0x10, "f": 0x20}.get(arch[-1], 0)
        body += entry
    write("in.fatbin", read("one.fatbin")[:8] + len(body).to_bytes(8, "little") + body)
    shrink("in.fatbin", *options, "-o", "out.fatbin")
    return ", ".join(sorted(slots("out.fatbin")))


@pytest.mark.parametrize(
    "given, options, expected",
    [
        ("cubin 80, cubin 86, cubin 90, ptx 80", "--gpu=89", "cubin 86"),
        ("cubin 80, cubin 86, cubin 90, ptx 80", "--gpu=8.0,sm_90", "cubin 80, cubin 90"),
        ("cubin 80, ptx 75, ptx 80, ptx 100", "--gpu=90", "ptx 80"),
        ("cubin 90, cubin 90a, ptx 90", "--gpu=90", "cubin 90a"),
        ("cubin 100f, cubin 100a, cubin 120", "--gpu=103", "cubin 100f"),
        ("cubin 80, cubin 86, ptx 75", "--gpu=87", "cubin 80, cubin 86, ptx 75"),
        ("cubin 80, cubin 90, ptx 75, ptx 80, ptx 90", "--gpu=90 --keep-ptx", "cubin 90, ptx 90"),
        ("cubin 80, ptx 75, ptx 80, ptx 120", "--gpu=80 --keep-ptx", "cubin 80, ptx 120, ptx 80"),
        ("cubin 80, cubin 90, ptx 90", "--gpu=9.0+PTX", "cubin 90, ptx 90"),
        ("cubin 80, cubin 90, ltoir 80, ltoir 100", "--gpu=90", "cubin 90, ltoir 80"),
    ],
)
def test_images_that_stay(given, options, expected):
    assert kept(given, *options.split()) == expected


@pytest.mark.parametrize("seed", range(4))
def test_what_check_says_would_run_stays_and_nothing_else(seed):
    draw = random.Random(seed)
    labels = ["75", "80", "86", "87", "90", "90a", "100", "100f", "103", "120"]
    every = [f"{kind}:{arch}" for kind in ("elf", "ptx") for arch in labels]
    for _ in range(10):
        gpus = [f"--gpu={gpu}" for gpu in draw.sample(GPUS, 2)]
        packed("in.fatbin", *draw.sample(every, 7))
        verdict = fatbin("check", "in.fatbin", *gpus, status=None).stdout
        used = set(re.findall(r"(?:runs|perhaps) (\w+) sm_(\w+)", verdict))
        shrink("in.fatbin", *gpus, "-o", "out.fatbin", status=0 if used else 1)
        assert not used or sorted(slots("out.fatbin")) == sorted(map(" ".join, used)), verdict


def test_module_with_nothing_for_the_gpus_is_announced():
    packed("in.fatbin", "elf:80")
    write("two.fatbin", read("in.fatbin") + read(packed("other.fatbin", "elf:90")))
    assert "could run container 0" in shrink("two.fatbin", "--gpu=90", "--in-place").stdout
    assert "in container 0: it is empty" in refusal("check", "two.fatbin", "--gpu=90")


def test_stub_of_a_device_link_goes_without_a_warning():
    write("two.fatbin", libraries.module("75", {}) + libraries.module("80 90"))
    assert "container" not in shrink("two.fatbin", "--gpu=90", "--in-place").output
    fatbin("check", "two.fatbin", "--gpu=90")


@pytest.mark.parametrize("mode, codec", [("speed", "lz4"), ("balance", "zstd"), ("size", "zstd")])
def test_recompressing_drops_nothing_and_never_grows(mode, codec):
    before = entries(module(0))
    output = shrink("m0.fatbin", f"--compress-mode={mode}", "-o", "small.fatbin").stdout
    after = entries("small.fatbin")
    assert [e.payload for e in after] == [e.payload for e in before]
    assert [e.codec for e in after] == [codec] * 3 + ["zstd"]
    shrink("small.fatbin", "--compress-mode=speed", "-o", "again.fatbin")
    assert read("again.fatbin") == read("small.fatbin") and "zstd" not in output


def test_driver_is_respected():
    packed("k.fatbin", "elf:90")
    assert "12.4" not in shrink("k.fatbin", "--compress-mode=size", "--dry-run").stdout
    words = ["shrink", "k.fatbin", "--driver=12.2", "-o", "out"]
    assert "a driver for CUDA 12.2 cannot load" in refusal(*words, "--compress-mode=size")
    fatbin(*words, "--compress-mode=speed")
    assert entries("out")[0].codec == "lz4"


def test_concatenated_images_are_pruned():
    packed(
        "k.fatbin",
        "--concat",
        *(image("elf", sm, cubin(sm)) for sm in ("75", "80", "90", "100", "120")),
    )
    shrink("k.fatbin", "--gpu=90", "--in-place")
    assert slots("k.fatbin") == ["cubin 90"] and entries("k.fatbin")[0].payload == read(cubin())


def test_separable_code_links_after_pruning_and_what_the_link_leaves_goes():
    sources = [write("main.cu", MAIN), write("triple.cu", TRIPLE)]
    nvcc("-dc", "-t2", *EVERY_ARCH[::2], *sources)
    nvcc(*EVERY_ARCH[::2], "main.o", "triple.o", "-o", "app")
    nvcc("-lib", "triple.o", "-o", "libt.a")

    shrink("main.o", "libt.a", "--gpu=89", "--in-place")
    assert containers_in(section("main.o", "__nv_relfatbin")) == [["cubin 80"]]
    nvcc("-arch=sm_89", "main.o", "libt.a", "-o", "pruned")
    fatbin("check", "pruned", "--gpu=89", "--kernel=kernel")

    shrink("app", "--gpu=90", "-o", "hopper")
    assert containers_in(section("hopper", "__nv_relfatbin")) == [[], []]
    assert listed_images(cuobjdump("-lelf", "-lptx", "hopper")) == ["sm_90.cubin"]
    assert "warning" not in fatbin("check", "hopper", "--gpu=90").stdout
    # No linked cubin fits 120, so the runtime will link the PTX.
    shrink("app", "--gpu=90,120", "-o", "later")
    assert all("ptx 90" in found for found in containers_in(section("later", "__nv_relfatbin")))
    shrink("app", "--gpu=90", "--keep-ptx", "-o", "future")
    left = [i for i in json.loads(fatbin("list", "--json", "future").stdout) if i["relocatable"]]
    assert [(i["kind"], i["arch"]) for i in left] == [("ptx", "90")] * 2


@pytest.mark.parametrize(
    "words, cause",
    [
        ("k.fatbin --in-place", "say what to do"),
        ("k.fatbin --gpu=90", "give one of -o"),
        ("k.fatbin --gpu=90 --in-place -o out", "give one of -o"),
        ("k.fatbin --gpu=900 --in-place", "there is no GPU sm_900"),
        ("k.fatbin --compress-mode=none --in-place", "would shrink nothing"),
        ("k.fatbin --gpu=90 -o k.fatbin", "is both an input and an output"),
        ("k.fatbin --gpu=90 -o /dev/null", "is not a regular file"),
        ("gone.so --gpu=90 -o out", "cannot read gone.so"),
        ("text --gpu=90 -o out", "text: not a fatbin, object"),
        ("cut --gpu=90 --in-place", "cut: truncated or damaged"),
        (". --gpu=90 -o inner", "lies within"),
    ],
)
def test_refusals(words, cause):
    whole = read(packed("k.fatbin", "elf:80", "elf:90"))
    write("text", "words")
    write("cut", whole[:-100])
    assert cause in refusal("shrink", *words.split())
    assert read("k.fatbin") == whole and read("cut") == whole[:-100]

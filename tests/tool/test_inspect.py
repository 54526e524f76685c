import json
import os
import re
import struct
from collections import Counter
from pathlib import Path

import pytest

from support.container import entries, slots
from support.libraries import module
from support.samples import compiled, cubin, image, ltoir, packed, ptx
from support.tools import (
    DATA,
    cuobjdump,
    fatbin,
    fatbinary_13_0,
    read,
    refusal,
    run,
    toolkit,
    write,
)

TEMPLATE = """template <class T, int N> __global__ void fill(T*) {}
template __global__ void fill<float, 2>(float*);"""


def listed(*words):
    return json.loads(fatbin("list", "--json", *words).stdout)


def with_foreign_entries(path):
    """cubin 80, an entry of kind 512, scrambled LTO IR for 90, and PTX 90."""
    words = [image("elf", "80"), image("elf", "120"), image("nvvm", "90"), image("ptx", "90")]
    run(fatbinary_13_0(), f"--create={path}", *words)
    data = bytearray(read(path))
    struct.pack_into("<H", data, 16 + 64 + len(entries(path)[0].stored), 512)
    return write(path, bytes(data))


def test_table_and_json():
    packed("k.fatbin", "--ident=k\x1b.cu", "--cmdline=-O1", "elf:90a", "ptx:80")
    machine, portable = listed("k.fatbin")
    assert (
        machine.items()
        >= {
            "file": "k.fatbin",
            "container": 0,
            "kind": "cubin",
            "arch": "90a",
            "codec": "none",
            "stored_size": len(read(cubin("90a"))),
            "size": len(read(cubin("90a"))),
            "identifier": "k\x1b.cu",
            "options": "",
        }.items()
    )
    stored = entries("k.fatbin")[1]
    assert [portable[key] for key in ("kind", "codec", "options")] == ["ptx", "zstd", "-O1"]
    assert (portable["stored_size"], portable["size"]) == (len(stored.stored), stored.size)
    table = fatbin("list", "k.fatbin").stdout
    assert re.search(r"0 +cubin +90a +none +3\.\d kB +3\.\d kB +k\?\.cu", table)
    assert re.search(r"1 +ptx +80 +\d+%", table) and re.search(r"2 +total +100%", table)
    assert "Container" not in fatbin("list", "--totals", "k.fatbin").stdout


def test_names_that_are_not_utf8_give_valid_json():
    packed("k.fatbin", os.fsdecode(b'--ident=a\xff"'), "elf:90")
    assert listed("k.fatbin")[0]["identifier"] == 'a\ufffd"'


def test_kernels_are_demangled():
    images = [image("elf", "90", cubin(source=TEMPLATE)), image("ptx", "90", ptx(source=TEMPLATE))]
    fatbin("--create=k.fatbin", *images)
    assert fatbin("list", "--kernels", "k.fatbin").stdout.count("void fill<float, 2>(float*)") == 2
    assert listed("--kernels", "k.fatbin")[1]["kernels"][0]["symbol"] == "_Z4fillIfLi2EEvPT_"


def test_host_files_of_every_shape():
    write("a long member name.o", read(compiled("o", "-c", "-arch=sm_90", "-Xcompiler=-fPIC")))
    write("b.o", read(compiled("o", "-dc", "-gencode=arch=compute_80,code=sm_80")))
    run("gcc", "-c", write("host.c", "int main(void) { return 0; }"))
    run("ar", "rcs", "lib.a", "a long member name.o", "host.o", "b.o", "host.c")
    run("gcc", "-shared", "-s", "a long member name.o", "-o", "lib.so")
    assert [
        (i["container"], i["member"], i["arch"], i["relocatable"]) for i in listed("lib.a")
    ] == [
        (0, "a long member name.o", "90", False),
        (0, "a long member name.o", "90", False),
        (1, "b.o", "80", True),
    ]
    assert Counter(i["kind"] for i in listed("lib.so", cubin(), ptx())) == {"cubin": 2, "ptx": 2}
    assert "no device code" in fatbin("list", "host.o").stdout
    result = fatbin("list", "host.c", "lib.so", status=1)
    assert "host.c: not a fatbin" in result.stderr and "cubin" in result.stdout


def test_agrees_with_cuobjdump_on_the_toolkit():
    libraries = {path.resolve() for path in toolkit().glob("lib64/lib*.*") if path.is_file()}
    compared = 0
    for library in sorted(libraries):
        if read_magic(library) not in (b"\x7fELF", b"!<ar"):
            continue
        listing = cuobjdump("-all", "-lelf", "-lptx", library, status=None)
        theirs = Counter(re.findall(r"\.sm_(\d+a?)f?\.(cubin|ptx)$", listing, re.MULTILINE))
        # cuobjdump looks only in these sections.
        seen = [i for i in listed(library) if i["section"] in (".nv_fatbin", "__nv_relfatbin")]
        ours = [(i["arch"].rstrip("f"), i["kind"]) for i in seen]
        assert Counter(slot for slot in ours if slot[1] in ("cubin", "ptx")) == theirs, library
        compared += len(ours)
    assert compared > 1000


def read_magic(path):
    with open(path, "rb") as file:
        return file.read(4)


@pytest.mark.parametrize("mode", ["--compress=false", "--compress-mode=speed", "--concat"])
def test_extract_gives_the_images_back(mode):
    odd = write("odd.cubin", read(cubin("80")))
    packed("k.fatbin", mode, "--ident=../../escape", f"elf:80:{odd}", "elf:90", "elf:90", "ptx:90")
    fatbin("extract", "k.fatbin", "-o", "out/é")
    names = ["k.0.sm_80.cubin", "k.0.sm_90-2.cubin", "k.0.sm_90.cubin", "k.0.sm_90.ptx"]
    assert sorted(str(path) for path in Path("out").rglob("*.*")) == [f"out/é/{n}" for n in names]
    assert read("out/é/k.0.sm_80.cubin") == read(odd)
    run("ptxas", "-arch=sm_90", "-m64", "out/é/k.0.sm_90.ptx", "-o", "again.cubin")
    assert read("again.cubin") == read(cubin())
    chosen = fatbin("extract", "k.fatbin", "-o", "some", "--arch=sm_90", "--kind=ptx").stdout
    assert chosen == "some/k.0.sm_90.ptx\n"
    assert "it has cubin sm_80, cubin sm_90" in refusal("extract", "k.fatbin", "-o=x", "--arch=75")


def test_foreign_entries_are_listed_and_carried_along():
    file = with_foreign_entries("k.fatbin")
    described = [(i["kind"], i["opaque"]) for i in listed(file)]
    assert described == [("cubin", False), ("unknown-512", True), ("ltoir", True), ("ptx", False)]
    fatbin("repack", file, "-o", "same.fatbin")
    assert read("same.fatbin") == read(file)
    fatbin("repack", file, "-o", "small.fatbin", "--keep=90", "--compress-mode=speed")
    assert entries("small.fatbin")[:2] == entries(file)[1:3]
    assert entries("small.fatbin")[2].codec == "lz4"
    fatbin("extract", file, "-o", "out", "--kind=ltoir,unknown-512")
    assert entries("out/k.0.sm_90.ltoir.fatbin") == entries(file)[2:3]
    assert entries("out/k.0.sm_120.unknown-512.fatbin") == entries(file)[1:2]
    assert "2 images verified, and 2 that cannot" in fatbin("check", file).stdout


def test_repack():
    images = [
        "elf:80",
        "elf:90a",
        "ptx:90",
        f"--image2=kind=tileir,file={DATA}/tileir/empty.tilebc",
    ]
    packed("k.fatbin", "--concat", *images)
    fatbin("repack", "k.fatbin", "-o", "k.fatbin", "--compress-mode=size")
    direct = entries(packed("direct.fatbin", "--compress-mode=size", *images))
    assert sorted(map(repr, entries("k.fatbin"))) == sorted(map(repr, direct))
    fatbin("repack", "k.fatbin", "-o", "less.fatbin", "--keep", "9.0a")
    assert sorted(slots("less.fatbin")) == ["cubin 90a", "tileir 80"]
    assert "no image matches --keep 86" in refusal("repack", "k.fatbin", "-o=x", "--keep=80,86")
    assert "host files" in refusal("repack", compiled("o", "-c"), "-o=x")


@pytest.mark.parametrize(
    "images, question, answer",
    [
        ("elf:80", "86", "sm_86 runs cubin sm_80"),
        ("elf:80 elf:86 ptx:80", "8.9", "sm_89 runs cubin sm_86"),
        ("elf:90 elf:90a ptx:90a", "sm_90", "runs cubin sm_90a"),
        ("ptx:75 ptx:80 ptx:100 elf:80", "90", "runs ptx sm_80 by JIT (driver for CUDA 13.0 or"),
        ("elf:100f", "103", "runs cubin sm_100f"),
        ("ptx:100f ptx:80", "120", "runs ptx sm_80"),
        ("elf:90 ptx:90", "90 --driver=13", "runs cubin sm_90"),
        ("nvvm:80", "90 --relocatable", "sm_90 links ltoir sm_80"),
    ],
)
def test_check_says_which_image_runs(images, question, answer):
    assert (
        answer
        in fatbin("check", packed("k.fatbin", *images.split()), "--gpu", *question.split()).stdout
    )


@pytest.mark.parametrize(
    "images, question, answer",
    [
        ("elf:86", "80", "cubin sm_86 runs on sm_86 to sm_89. Add 80 to ARCHITECTURES"),
        ("elf:80 ptx:100", "90", "runs on sm_80 to sm_89; ptx sm_100 needs sm_100 or newer"),
        ("elf:90a ptx:90a", "100", "ptx sm_90a runs only on sm_90"),
        ("elf:100a", "103", "runs only on sm_100"),
        ("elf:100f ptx:100f", "120", "ptx sm_100f runs on sm_100 to sm_109"),
        ("nvvm:90", "90", "ltoir sm_90 must be linked first"),
        ("ptx:80", "90 --driver=12.8", "has version 9.0, which needs a driver for CUDA 13.0"),
        ("elf:90", "90 --driver=12.8", "build with an older toolkit"),
        ("--concat elf:80 elf:90", "90 --driver=13.0", "--concat, which needs a driver for"),
        ("elf:90", "90 --driver=550.54", "such as 12.4"),
        ("elf:90", "hopper", "not an architecture"),
    ],
)
def test_check_says_why_none_runs(images, question, answer):
    assert answer in refusal(
        "check", packed("k.fatbin", *images.split()), "--gpu", *question.split()
    )


def test_check_knows_which_codecs_a_driver_has():
    old = write("old.ptx", read(ptx()).replace(b".version 9.0", b".version 8.0"))
    packed("zstd.fatbin", f"ptx:90:{old}")
    for question in (["--gpu=90"], []):
        assert "--compress-mode=speed" in refusal(
            "check", "zstd.fatbin", "--driver=12.2", *question
        )
    assert "runs ptx" in fatbin("check", "zstd.fatbin", "--gpu=90", "--driver=12.4").stdout
    fatbin("repack", "zstd.fatbin", "-o", "lz4.fatbin", "--compress-mode=speed")
    assert "runs ptx" in fatbin("check", "lz4.fatbin", "--gpu=90", "--driver=12.0").stdout


def test_check_names_the_containers_that_leave_a_gpu_uncovered():
    for name, data in (("wide", module("80 90")), ("narrow", module("80", {"which": 1}))):
        fatbin("embed", write("k.fatbin", data), f"--name={name}", f"--object={name}.o")
    run("ar", "rcs", "lib.a", "wide.o", "narrow.o")
    result = fatbin("check", "lib.a", "--gpu=80,90", status=1)
    assert "sm_80 runs cubin sm_80\n" in result.stdout
    (failure,) = result.stderr.splitlines()
    assert "sm_90 has no usable image in container 1 (narrow.o, kernel which)" in failure


def test_check_gives_each_reason_once():
    wide, narrow = read(packed("w.fatbin", "elf:90")), read(packed("n.fatbin", "elf:80"))
    result = fatbin("check", write("k.fatbin", narrow * 6 + wide + narrow), "--gpu=90", status=1)
    (failure,) = result.stderr.splitlines()
    assert "container 2 (kernel which) and also 3-5, 7: cubin sm_80 runs on" in failure


def test_check_finds_damage_in_payloads():
    def damaged(offset, replacement, *images):
        data = read(packed("k.fatbin", *images))
        write("k.fatbin", data[:offset] + replacement + data[offset + len(replacement) :])
        return refusal("check", "k.fatbin")

    assert "ptx sm_90: damaged" in damaged(96, b"\0\0\0\0", "ptx:90")
    assert "cubin sm_90: not a cubin" in damaged(80, b"junk", "elf:90")
    assert "is for sm_90, but is labelled 80" in damaged(44, b"\x50", "elf:90")
    assert "no device code" in refusal("check", packed("k.fatbin"))
    assert "two images" in fatbin("check", packed("k.fatbin", "elf:90", "elf:90")).stdout
    module("90")
    assert "two images" in refusal("check", packed("k.fatbin", "elf:90", "elf:90:m90.cubin"))
    assert "cannot be read from the file" in refusal("check", ltoir())


def test_check_looks_for_kernels_in_every_image():
    templated = image("elf", "80", cubin("80", source=TEMPLATE))
    packed("k.fatbin", templated)
    for name in ("_Z4fillIfLi2EEvPT_", "fill<float, 2>", "void fill<float, 2>(float*)"):
        fatbin("check", "k.fatbin", "--kernel", name)
    assert "no cubin or PTX has the kernel fil;" in refusal("check", "k.fatbin", "--kernel=fil")
    packed("k.fatbin", templated, "ptx:90")
    assert "which is missing from cubin sm_80" in refusal("check", "k.fatbin", "--kernel=which")


def test_load_without_a_gpu():
    words = ["check", packed("k.fatbin", "elf:90"), "--load"]
    hidden = {"CUDA_VISIBLE_DEVICES": "", "FATBIN_REQUIRE_GPU": ""}
    assert "there is no GPU" in fatbin(*words, status=77, env=hidden).stdout
    assert "FATBIN_REQUIRE_GPU" in refusal(*words, env={**hidden, "FATBIN_REQUIRE_GPU": "1"})

"""Containers outside the sections that CUDA registers."""

import struct

import pytest

from support.libraries import as_json, host_object, library, module
from support.samples import cubin, packed
from support.tools import DATA, FATBIN, fatbin, program, read, refusal, run, write

MAGIC = bytes.fromhex("50ed55ba01001000")


def places(file, **options):
    return [(i["container"], i["section"], i["arch"]) for i in as_json("list", file, **options)]


def false_start(size):
    return MAGIC + struct.pack("<QHH", size, 2, 0x101)


def test_array_from_bin2c_is_listed_checked_and_extracted():
    array = run("bin2c", "--const", "--name=k", packed("k.fatbin", "elf:80")).stdout
    wide = write("wide.fatbin", module("80 90"))
    fatbin("embed", wide, "--name=wide", "--object=wide.o")
    run("gcc", write("k.c", array + "int main(void) { return 0; }"), "wide.o", "-o", "app")
    assert places("app") == [(0, ".nv_fatbin", "80"), (0, ".nv_fatbin", "90"), (1, ".rodata", "80")]
    assert "[in .rodata]" in fatbin("list", "app").stdout
    assert "sm_90 has no usable image in container 1" in refusal("check", "app", "--gpu=90")
    fatbin("extract", "app", "-o=out")
    assert read("out/app.1.sm_80.cubin") == read(cubin("80"))


def test_any_alignment_and_any_number_of_threads():
    one = module("90")
    data = b"".join(b"x" * gap + one for gap in range(260))
    # The work is divided every 4 MiB.
    for lead in range(1, 9):
        data += bytes(-(len(data) + lead) % (4 << 20)) + one
    host_object("k.o", {".rodata": data})
    for threads in (1, 3):
        found = places("k.o", env={"FATBIN_THREADS": threads})
        assert found == [(index, ".rodata", "90") for index in range(268)]


def test_numbers_of_registered_containers_stay():
    a, b, c, d = (module(arch) for arch in ("75", "80", "86", "90"))
    host_object("a.o", {".rodata": a, ".lrodata": b"odd" + b + b"align" + c, ".nv_fatbin": d})
    assert places("a.o") == [
        (0, ".lrodata", "86"),
        (1, ".nv_fatbin", "90"),
        (2, ".rodata", "75"),
        (3, ".lrodata", "80"),
    ]


@pytest.mark.parametrize("section", [".rodata", ".lrodata"])
def test_false_starts_are_skipped(section):
    one, pack = module("90"), read(DATA / "version1.fatpack")
    decoys = [MAGIC + bytes(8), false_start(1 << 63), false_start(200), pack[:200], b"FATSOLID"]
    data = b"".join(decoy + bytes(-len(decoy) % 8) + one for decoy in decoys) + one[:-8]
    assert places(host_object("k.o", {section: data})) == [(n, section, "90") for n in range(5)]
    assert "no device code" in fatbin("list", FATBIN).stdout


def test_overlapping_false_starts_take_linear_time():
    count = 200_000
    heads = (b"FATSOLID" + struct.pack("<IIQQ", 1, 1, 32 * (count - n), 0) for n in range(count))
    host_object("k.o", {".rodata": b"".join(heads) + module("90")})
    assert places("k.o", timeout=30) == [(0, ".rodata", "90")]


def test_solid_pack_among_other_data():
    host_object("k.o", {".data": b"x" + read(DATA / "version1.fatpack")})
    assert len(places("k.o")) == len(places(DATA / "version1.fatpack"))


def test_coff_and_pe():
    compiler = program("x86_64-w64-mingw32-gcc-posix")
    host_object("k.obj", {".rdata": b"odd" + module("90")}, compiler)
    run(compiler, "-shared", "k.obj", "-o", "k.dll")
    assert places("k.obj") == places("k.dll") == [(0, ".rdata", "90")]


def test_private_code_may_be_for_a_link_at_run_time():
    lto = read(packed("lto.fatbin", "nvvm:80"))
    library("k.so", module("90"), **{".rodata": lto})
    assert "sm_90 links ltoir sm_80 in 1 container" in fatbin("check", "k.so", "--gpu=90").stdout

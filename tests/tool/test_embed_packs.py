"""Solid packs of many modules from the command line, and the C that unpacks one."""

import json
from pathlib import Path

import pytest

from support.samples import packed
from support.tools import DATA, fatbin, program, read, refusal, run, write

MODULES = {
    "a": ["elf:80", "elf:90"],
    "b": ["elf:90", "ptx:90"],
    "c": ["elf:80", "elf:90", "elf:120"],
}


@pytest.fixture
def pack():
    """Of a file, and of a library that has one fatbin in CUDA's section and one among its data."""
    for name, images in MODULES.items():
        packed(f"{name}.fatbin", "--compress-all", *images)
    fatbin("embed", "b.fatbin", "--name=b", "--object=b.o")
    write("c.c", f"const unsigned char c[] = {{1, {', '.join(map(str, read('c.fatbin')))}}};")
    run("gcc", "-shared", "-fPIC", "c.c", "b.o", "-o", "lib.so")
    fatbin("embed", "a.fatbin", "lib.so", "--solid", "--pack=all.pack")
    return "all.pack"


def plain(file):
    fatbin("repack", file, "-o", "plain.fatbin", "--compress-mode=none")
    return read("plain.fatbin")


def test_each_container_is_a_module(pack):
    assert read(pack).count(b"FATSOLID") == 1
    assert plain(pack) == b"".join(plain(f"{name}.fatbin") for name in MODULES)
    listing = json.loads(fatbin("list", "--json", pack).stdout)
    assert [image["container"] for image in listing] == [0, 0, 1, 1, 2, 2, 2]
    assert all(image["solid"] for image in listing)
    assert sum(image["stored_size"] for image in listing) <= len(read(pack))

    fatbin("extract", pack, "-o", "out", "--arch=120")
    fatbin("extract", "c.fatbin", "-o", "out", "--arch=120")
    assert read("out/all.2.sm_120.cubin") == read("out/c.0.sm_120.cubin")
    fatbin("check", pack, "--gpu=90")
    assert "container 1" in refusal("check", pack, "--gpu=80")


def test_packs_are_inputs_too(pack):
    old = DATA / "version1.fatpack"
    fatbin("embed", pack, old, "--solid", "--compress-mode=speed", "--pack=more.pack")
    assert plain("more.pack") == plain(pack) + plain(old)
    fatbin("embed", old, "--solid", "--pack=same.pack")
    assert read("same.pack").startswith(b"FATSOLID\2") and plain("same.pack") == plain(old)


def test_mistakes_are_refused(pack):
    both = ("embed", "a.fatbin", "b.fatbin")
    assert "takes several files" in refusal(*both, "--solid", "--name=k", "--object=k.o")
    assert "need --solid" in refusal(*both, "--pack=k.pack")
    assert "both an input and an output" in refusal(*both, "--solid", "--pack=b.fatbin")
    assert "this file has 3" in refusal("embed", pack, "--solid", "--name=k", "--source=k.c")
    run("gcc", "-c", write("none.c", "int none;"))
    assert "none.o: there is no device code" in refusal(
        "embed", "none.o", "--solid", "--pack=k.pack"
    )
    assert not list(Path().glob("k.*"))


@pytest.mark.parametrize("compiler, unity", [("gcc", "unity.c"), ("clang++", "unity.cpp")])
def test_sources_share_a_unity_build(compiler, unity):
    for name, arch in (("a", 80), ("b", 90)):
        file = packed(f"{name}.fatbin", f"elf:{arch}")
        fatbin("embed", file, f"--name={name}", "--solid", f"--source={name}.h", "--tag=t")
    write(
        unity,
        """#include "a.h"
        #include "b.h"
        int main(void) { return a_fatbin_unpack_t(80, 0) && !b_fatbin_unpack_t(80, 0) ? 7 : 1; }""",
    )
    run(program(compiler), "-Wall", "-Wextra", "-Werror", unity, "-lzstd", "-o", "app")
    run("./app", status=7)
    assert "fatbin2" not in run("nm", "--extern-only", "app").stdout

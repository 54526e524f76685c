"""Images without a container, in folders, wheels and programs; and thin archives."""

import os
import random

import pytest

from support.libraries import as_json, host_object
from support.samples import WHICH, cubin, packed, ptx
from support.tools import fatbin, read, refusal, run, write
from support.wheels import wheel

OTHER = WHICH.replace("which", "other")
MENTIONS = [
    b"PTX starts with .version 8.0 and .target sm_90, and a kernel with .entry k() { ret; }",
    b".version 8.0\n.target sm_90\n.address_size 64\n",
    b".version 8.0\n.target sm_%d\n.visible .entry k() { ret; }\n",
    b".version 8.0\n.target sm_90\n.visible .entry ${name}() { ret; }\n",
    b".version 8.0\n.target sm_90\n.visible .entry k() { mov.u32",
]


def found_in(path):
    return sorted((image["kind"], image["arch"]) for image in as_json("list", path))


def test_folders_and_wheels():
    files = {"a/k.cubin": read(cubin("80")), "b/k.cubin": read(cubin("90"))}
    files["b/k.PTX"] = b"\xef\xbb\xbf" + read(ptx("90")).replace(b"\n", b"\r\n")
    files["notes.txt"] = MENTIONS[0]
    for name, data in files.items():
        write(f"cache/{name}", data)
    for path in ("cache", wheel(files)):
        assert found_in(path) == [("cubin", "80"), ("cubin", "90"), ("ptx", "90")]
        (file,) = as_json("check", path, "--gpu=86,90,120")["files"]
        assert file["gpus"] == {"86": "machine-code", "90": "machine-code", "120": "jit"}
        assert "sm_75 has no usable image" in refusal("check", path, "--gpu=75")
    fatbin("check", "cache/a/k.cubin", "cache/b/k.cubin", "--gpu=80,90")
    write("cache/other.cubin", read(cubin("80", source=OTHER)))
    assert "other.cubin" in refusal("check", "cache", "--gpu=80,90")
    before = read("cache/a/k.cubin")
    fatbin("shrink", "cache", "--gpu=90", "--in-place")
    assert read("cache/a/k.cubin") == before


def test_data_of_a_program():
    pick = random.Random(1)
    images = [read(cubin("80")), read(ptx("90")), read(cubin("100")), read(ptx("120"))]
    # As in Rust, no NUL parts an image from the next text.
    data = b"".join(pick.randbytes(pick.randrange(900)) + one + b"got {} of {};" for one in images)
    file = host_object("k.o", {".rodata": data + b"\0".join(MENTIONS) + read(cubin("86"))[:900]})
    assert found_in(file) == [("cubin", "100"), ("cubin", "80"), ("ptx", "120"), ("ptx", "90")]
    fatbin("extract", file, "-o", "out")
    assert [read("out/k.0.sm_80.cubin"), read("out/k.2.sm_100.cubin")] == images[::2]
    run("ptxas", "-arch=sm_90", "out/k.1.sm_90.ptx")
    fatbin("check", file, "--gpu=80,90,100")
    refusal("check", file, "--gpu=75")


@pytest.mark.parametrize("line", ["\t{}", "// déjà vu"])
def test_unusual_ptx_in_data(line):
    text = read(ptx("100")).replace(b"\tret;", f"{line}\nret;".encode())
    assert line.encode() in text
    assert found_in(host_object("k.o", {".rodata": b"\0" + text + b"\0"})) == [("ptx", "100")]


def test_thin_archive():
    os.makedirs("lib/deep folder")
    for arch in ("80", "90"):
        host_object(
            f"lib/deep folder/{arch}.o", {".nv_fatbin": read(packed("k.fatbin", f"elf:{arch}"))}
        )
    run("ar", "rcsT", "k.a", "deep folder/80.o", "deep folder/90.o", cwd="lib")
    members = [(image["member"], image["container"]) for image in as_json("list", "lib/k.a")]
    assert members == [("deep folder/80.o", 0), ("deep folder/90.o", 1)]
    assert "name its objects" in refusal("shrink", "lib/k.a", "--gpu=90", "--dry-run")
    os.remove("lib/deep folder/90.o")
    assert "90.o is missing" in refusal("check", "lib/k.a")

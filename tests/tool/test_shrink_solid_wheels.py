"""`shrink --solid` on wheels, which then install with pip and need nothing else."""

import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest

from support.loader import (
    NEW_PATCHELF,
    events,
    is_solid,
    link,
    mock,
    module_source,
    opener,
    seen,
    with_mocks,
)
from support.samples import packed
from support.shrinking import shrink
from support.tools import dependency, fatbin, program, read, refusal, run, write
from support.wheels import assert_record_is_right, wheel

NAME = "k-1.0-py3-none-linux_x86_64.whl"


def install(file):
    shutil.rmtree("site", ignore_errors=True)
    run("python3", "-m", "pip", "install", "-q", "--no-index", "--target=site", file)


def library(runtime=None):
    """Its modules repeat one another from further away than deflate can see."""
    data = random.Random(1).randbytes(200_000).hex()
    text = ".version 8.0\n.target sm_90\n.address_size 64\n.visible .entry k() { ret; }\n"
    text += f'.file 1 "{data}"\n'
    file = packed("noise.fatbin", "--compress=false", f"ptx:90:{write('noise.ptx', text)}")
    return read(
        link("k.so", "-shared", modules=[module_source(n, file) for n in range(3)], runtime=runtime)
    )


def test_libraries_share_one_decoder():
    shared, static = library(mock(13)), library()
    name = wheel({"k/a.so": shared, "k/é x/b.so": static, "k-1.0.data/data/c.so": static}, NAME)
    shrink(name, "--solid", "-o", "out/")
    archive = zipfile.ZipFile(f"out/{name}")
    assert_record_is_right(archive)
    (decoder,) = [one for one in archive.infolist() if "libfatbin_decoder" in one.filename]
    assert decoder.file_size <= 150_000 and len(read(f"out/{name}")) < 0.7 * len(read(name))
    shrink(f"out/{name}", "--solid", "-o", "again.whl")
    assert read("again.whl") == read(f"out/{name}")

    install(f"out/{name}")
    words = ["+site/k/a.so", "0", "+site/k/é x/b.so", "1", "+site/c.so", "2"]
    assert events(opener(), *words) == ["start", "use k0", "use k1", "use k2"]
    assert seen() == [["ptx 90"]] * 3

    for place in (f"out/{name}", "site"):
        fatbin("check", place)
    shrink("site/k", "--gpu=90", "-o", "whole")
    assert "libfatbin_decoder" in refusal("shrink", "site/k/a.so", "--gpu=90", "-o", "alone.so")
    Path("site", decoder.filename).unlink()
    assert "libfatbin_decoder" in refusal("check", "site")
    assert events("./opener", "+site/k/a.so", "+site/c.so", "2") == ["start", "use k2"]
    message = run("./opener", "+site/k/a.so", "0", env=with_mocks(), status=1).stderr
    assert "module 0 of site/k/a.so" in message and Path(decoder.filename).name in message


def test_skipped_file_that_is_damaged_is_copied():
    cut = read(write("env/cut.so", library()[:300]))
    shrink("env", "--solid", "--skip=cut.so", "-o", "copy")
    assert read("copy/cut.so") == cut


def test_one_library_has_its_own_decoder():
    name = wheel({"k/a.so": library()}, NAME)
    shrink(name, "--solid", "--in-place")
    install(name)
    assert os.listdir("site/k") == ["a.so"] and is_solid("site/k/a.so")
    assert events(opener(), "+site/k/a.so", "0") == ["start", "use k0"]


def test_wheel_does_not_grow():
    name = wheel({"k/a.so": read(link("k.so", "-shared"))}, NAME)
    output = shrink(name, "--solid", "-o", "out.whl").stdout
    assert "would not make the wheel smaller" in output and len(read("out.whl")) <= len(read(name))


@pytest.mark.parametrize("when", ["before", "after"])
def test_auditwheel(when):
    def repaired(file):
        env = with_mocks(PATH=f"{dependency(NEW_PATCHELF).parent}:{os.environ['PATH']}")
        command = ["repair", "--plat=manylinux_2_34_x86_64", "--only-plat", "--strip", "-w=fixed"]
        run(program("auditwheel"), *command, file, env=env)
        return next(Path("fixed").iterdir())

    name = wheel({"k/a.so": library(mock(12)), "k/b.so": library(mock(12))}, NAME)
    name = repaired(name) if when == "before" else name
    assert "stay out" not in shrink(name, "--solid", "--in-place").stdout
    install(repaired(name) if when == "after" else name)
    assert list(Path("site/k.libs").glob("libcudart-*")) and is_solid("site/k/b.so")
    script = """import ctypes
for name in "ab":
    ctypes.CDLL(f"site/k/{name}.so").work((ctypes.c_char_p * 2)(b"1", None))"""
    assert events("python3", "-c", script) == ["start", "use k1", "use k1"]
    assert seen() == [["ptx 90"]] * 2

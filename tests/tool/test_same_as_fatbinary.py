"""Seeded random command lines, run through NVIDIA's tool and ours."""

import random
from pathlib import Path

import pytest

from support.container import SCRAMBLED, entries
from support.samples import WHICH, compiled, cubin, image, ltoir, ptx
from support.tools import DATA, cuobjdump, dependency, fatbin, fatbinary_13_0, read, run, write

ARCHITECTURES = ["80", "90", "90a", "100f", "120"]
TEXTS = ["", "k.cu", "12345678", " -g  --x ", "-maxrregcount=32", "a,b=c", "é $x 'y'"]
SHORT = {"debug": "g", "device-c": "c"}


def spelled(rng, name, value=None):
    flag = rng.choice([f"--{name}", f"-{SHORT.get(name, name)}"])
    if value is None:
        return [flag]
    return [f"{flag}={value}"] if value and rng.random() < 0.5 else [flag, value]


def random_image(rng):
    kind = rng.choice(["elf", "elf", "ptx", "ptx", "nvvm"])
    arch = rng.choice(ARCHITECTURES)
    file = ltoir() if kind == "nvvm" else cubin(arch) if kind == "elf" else ptx(arch)
    keywords = rng.sample([f"kind={kind}", f"sm={arch}", f"file={file}"], 3)
    return spelled(rng, "image3", ",".join(keywords))


def random_command(rng):
    groups = [random_image(rng) for _ in range(rng.randrange(5))]
    switches = ["64", "debug", "device-c", "link", "no-asm", "compress-all"]
    groups += [spelled(rng, name) for name in switches if rng.random() < 0.25]
    for name, values, chance in [
        ("ident", TEXTS, 0.5),
        ("cmdline", TEXTS, 0.5),
        ("cicc-cmdline", TEXTS, 0.3),
        ("compress", ["true", "false"], 0.3),
        ("compress-mode", ["default", "none", "speed", "balance", "size"], 0.5),
        ("compress-level", ["1", "5", "12"], 0.1),
        ("host", ["linux", "mac", "windows"], 0.1),
        (rng.choice(["cuda", "opencl"]), [None], 0.1),
    ]:
        if rng.random() < chance:
            groups.append(spelled(rng, name, rng.choice(values)))
    rng.shuffle(groups)
    return [word for group in groups for word in group]


def in_options_file(rng, words):
    def protect(word):
        return f'"{word}"' if rng.random() < 0.5 else word.replace(" ", "\\ ")

    write("options", "".join(protect(word) + rng.choice(" \t\n") for word in words))
    return ["--options-file", "options"]


def compare(theirs, words):
    """Returns whether the bytes had to be the same, as opposed to the fields and payloads."""
    run(theirs, "--create=theirs.fatbin", *words)
    fatbin("--create=ours.fatbin", *words)
    pairs = list(zip(entries("ours.fatbin"), entries("theirs.fatbin"), strict=True))
    for ours, other in pairs:
        fields = ["kind", "arch", "version", "tail", "size"]
        assert [getattr(ours, name) for name in fields] == [getattr(other, name) for name in fields]
        assert ours.flags == other.flags & ~SCRAMBLED, words
        assert ours.payload == (read(ltoir()) if other.flags & SCRAMBLED else other.payload), words

    text = " ".join(words) + (Path("options").read_text() if "options" in words else "")
    default_level = not any(word in text for word in ("speed", "size", "level"))
    exact = all(
        other.codec == "none" or (default_level and not other.flags & SCRAMBLED)
        for _, other in pairs
    )
    assert not exact or read("ours.fatbin") == read("theirs.fatbin"), words
    return exact


def test_random_command_lines():
    theirs, rng, exact = fatbinary_13_0(), random.Random(20261225), 0
    for _ in range(600):
        words = random_command(rng)
        if rng.random() < 0.2 and words and "" not in words:
            words = in_options_file(rng, words)
        exact += compare(theirs, words)
    assert exact > 300


def test_random_command_lines_of_the_newest_toolkit():
    theirs, rng = dependency("cuda-newest/bin/fatbinary"), random.Random(135)
    for _ in range(300):
        words = random_command(rng)
        for _ in range(rng.randrange(3)):
            tile = rng.choice(["empty", "vector_add_v13_2"])
            words = [f"--image2=kind=tileir,file={DATA}/tileir/{tile}.tilebc", *words]
        if rng.random() < 0.3:
            words.insert(0, f"--image2=kind=reloc,file={compiled('o', '-dc', '-arch=sm_90')}")
        words += spelled(rng, "tileir-cmdline", rng.choice(TEXTS))
        if rng.random() < 0.6 and not any("false" in word or "none" in word for word in words):
            words += spelled(rng, "concat")
        compare(theirs, words)


def test_ptx_filter_on_random_fragments():
    theirs, rng = fatbinary_13_0(), random.Random(4)
    pieces = ['"', "\\", "/", "*", "//", "/*", "*/", " ", "\t", "\n", "\f", "x", "é", "\0", " \r "]
    images = []
    for index in range(1500):
        text = ".version 8.0\n" + "".join(rng.choices(pieces, k=rng.randrange(30)))
        images.append(image("ptx", "90", write(f"{index}.ptx", text).name))
    assert compare(theirs, ["--compress=false", *images])


@pytest.mark.parametrize("size, codec", [(10_000_000, "none"), (10_000_008, "zstd")])
def test_large_cubins_are_compressed_unasked(size, codec):
    large = write("large.cubin", read(cubin()).ljust(size, b"\0"))
    assert compare(fatbinary_13_0(), [image("elf", "90", large)])
    assert entries("ours.fatbin")[0].codec == codec


def test_32_bit_images():
    assert compare(fatbinary_13_0(), ["-32", image("ptx", "90")])


def test_relocatable_ptx_from_objects_and_archives():
    plain = compiled("o", "-dc", "-gencode=arch=compute_80,code=compute_80", "-arch=sm_90")
    named = compiled("o", "-dc", "-arch=sm_90", "-lineinfo", source=WHICH.replace("which", "b"))
    write("a member with a long name.o", read(plain))
    write("host.o", read(compiled("o", "-c")))
    run("ar", "rc", "lib.a", "a member with a long name.o", named, "host.o")
    for files, copied in (
        ([plain], 2),
        ([named], 1),
        (["host.o"], 0),
        ([named, plain], 3),
        (["lib.a"], 3),
    ):
        words = [f"--image2=kind=reloc,file={file}" for file in files]
        words += [image("elf", "90"), "--ident=x"]
        if copied < 3:
            assert compare(fatbinary_13_0(), words)
        else:  # NVIDIA's order of several identifiers follows neither them nor the command line.
            run(fatbinary_13_0(), "--create=theirs.fatbin", *words)
            fatbin("--create=ours.fatbin", *words)
            assert sorted(map(repr, entries("ours.fatbin"))) == sorted(
                map(repr, entries("theirs.fatbin"))
            )
        assert [entry.kind for entry in entries("ours.fatbin")] == ["cubin"] + [
            "reloc-ptx"
        ] * copied


@pytest.mark.parametrize("spelling", ["--image", "-im"])
def test_the_spelling_that_cuda_13_dropped(spelling):
    old = [f"{spelling}=profile=sm_90a,file={cubin('90a')}"]
    old += [spelling, f"file={ptx('80')},profile=compute_80"]
    fatbin("--create", "ours.fatbin", "-64", *old)
    run(fatbinary_13_0(), "--create=theirs.fatbin", image("elf", "90a"), image("ptx", "80"))
    assert read("ours.fatbin") == read("theirs.fatbin")


def test_cuobjdump_reads_concatenated_entries():
    fatbin("--create=k.fatbin", "--concat", image("elf", "80"), image("elf", "90"))
    assert [entry.kind for entry in entries("k.fatbin")] == ["group"]
    cuobjdump("-xelf", "all", "k.fatbin")
    assert read("k.2.sm_90.cubin") == read(cubin("90"))

import hashlib
import json
import random
import struct
from os.path import getsize
from pathlib import Path

import pytest

from support.container import entries, slots
from support.samples import compiled, cubin, image, packed, ptx
from support.tools import DATA, absent, fatbin, read, refusal, run, toolkit, write

IMAGES = ["elf:80", "elf:86", "elf:90", "elf:90a", "elf:100f", "elf:120", "ptx:90", "ptx:120"]
CHECKED = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror", "-pthread"]


def link(file, *options, form="--object=k.o"):
    fatbin("embed", file, "--name=k", "--solid", "--source=k.c", *form.split(), *options)
    data = ["k.o"] if form else []
    sanitizers = "-fsanitize=address,undefined"
    run("gcc", *CHECKED, sanitizers, DATA / "unpack_client.c", "k.c", *data, "-lzstd", "-o", "app")


def unpacked(sm):
    run("./app", sm, "out.fatbin")
    return read("out.fatbin")


@pytest.mark.parametrize("form", ["--object=k.o", "", "--object=k.o --large"])
def test_unpacker_gives_each_gpu_its_images(form):
    link(packed("k.fatbin", "--compress-all", "--cmdline=-O1", *IMAGES), form=form)
    assert unpacked(0) == read(packed("plain.fatbin", "--compress=false", "--cmdline=-O1", *IMAGES))
    assert slots(unpacked(80)) == ["cubin 80"]
    assert slots(unpacked(89)) == ["cubin 80", "cubin 86"]
    assert slots(unpacked(90)) == ["cubin 90", "cubin 90a", "ptx 90"]
    assert slots(unpacked(103)) == ["cubin 100f", "ptx 90"]
    assert slots(unpacked(130)) == ["ptx 90", "ptx 120"]
    for sm in (75, -1):
        run("./app", sm, "out.fatbin", status=3)


@pytest.mark.parametrize("options", [[], ["--large"]])
def test_commands_read_a_pack_inside_a_program(options):
    link(packed("k.fatbin", *IMAGES), *options)
    listing = json.loads(fatbin("list", "--json", "app").stdout)
    assert [f"{i['kind']} {i['arch']}" for i in listing] == slots("k.fatbin")
    assert all(image["solid"] and image["codec"] == "zstd" for image in listing)
    assert "sm_86 runs cubin sm_86" in fatbin("check", "app", "--gpu=86").stdout
    fatbin("extract", "app", "-o", "out")
    assert read("out/app.0.sm_80.cubin") == entries("k.fatbin")[0].payload


def test_large_module_comes_back_whole_and_beats_plain_zstd():
    library = next(toolkit().glob("lib64/libcurand.so*"), None) or absent("cuRAND is not installed")
    fatbin("extract", library, "-o", "all", "--kind=cubin", "--arch=80,90,120")
    cubins = {
        arch: max(Path("all").glob(f"*.sm_{arch}.cubin"), key=getsize)
        for arch in ("80", "90", "120")
    }
    link(packed("k.fatbin", *(image("elf", *pair) for pair in cubins.items())), "--pack=k.pack")
    assert unpacked(0) == read("k.fatbin")
    fatbin("repack", "k.pack", "-o", "again.fatbin", "--compress-mode=none")
    assert read("again.fatbin") == read("k.fatbin")

    # One image has no neighbour to gain from, so this is the gain of the columns.
    alone = image("elf", "90", cubins["90"])
    fatbin("embed", packed("one.fatbin", alone), "--name=k", "--solid", "--pack=one.pack")
    packed("zstd.fatbin", alone, "--compress-all", "--compress-level=9")
    assert getsize("one.pack") < 0.9 * getsize("zstd.fatbin")


def test_scrambled_lto_ir_is_carried_along():
    codes = ["-gencode=arch=compute_80,code=lto_80", "-gencode=arch=compute_90,code=[lto_90,sm_90]"]
    file = compiled("fatbin", "-fatbin", "-rdc=true", *codes)
    link(file)
    fatbin("repack", file, "-o", "plain.fatbin", "--compress-mode=none")
    assert unpacked(0) == unpacked(90) == read("plain.fatbin")
    assert slots(unpacked(86)) == ["ltoir 80"]
    assert "2 that cannot be looked into" in fatbin("check", "app").stdout


def test_tile_ir_keeps_its_exact_length():
    bytecode = DATA / "tileir/vector_add.tilebc"
    link(packed("k.fatbin", f"--image2=kind=tileir,file={bytecode}"), "--pack=k.pack")
    fatbin("extract", "app", "-o", "out")
    assert read("out/app.0.sm_80.tilebc") == read(bytecode)
    fatbin("repack", "k.pack", "-o", "again.fatbin")
    assert read("again.fatbin") == read("k.fatbin")


def test_many_images_of_one_module_share_their_bytes():
    link(packed("k.fatbin", *(["elf:80"] * 23)), "--pack=k.pack")
    assert unpacked(0) == read("k.fatbin")
    each = packed("each.fatbin", "--compress-all", *["elf:80"] * 23)
    assert len(read("k.pack")) < len(read(each)) / 3


def test_modules_share_what_they_have_in_common():
    table = ", ".join(str(number) for number in random.Random(1).sample(range(10**9), 3000))
    for name in "ab":
        source = (
            f"__device__ int t[] = {{{table}}};\n__global__ void {name}(int* x) {{ *x = t[*x]; }}"
        )
        images = [image("elf", "90", cubin(source=source)), image("ptx", "90", ptx(source=source))]
        packed(f"{name}.fatbin", "--compress=false", *images)
    fatbin("embed", "a.fatbin", "--solid", "--pack=one.pack")
    fatbin("embed", "a.fatbin", "b.fatbin", "--solid", "--pack=two.pack")
    assert getsize("two.pack") < 1.1 * getsize("one.pack")
    fatbin("repack", "two.pack", "-o", "both.fatbin", "--compress-mode=none")
    assert read("both.fatbin") == read("a.fatbin") + read("b.fatbin")


def test_pack_is_the_same_on_any_number_of_threads():
    files = [packed(f"{index}.fatbin", *IMAGES[index:]) for index in range(4)]
    for threads in (1, 5):
        fatbin("embed", *files * 3, "--solid", f"--pack={threads}", env={"FATBIN_THREADS": threads})
    assert read("1") == read("5")


def with_bases(pack, bases):
    """The pack with other references between its images, and the checksum that fits."""
    pack = bytearray(pack)
    for index, base in enumerate(bases):
        struct.pack_into("<i", pack, 32 + 32 * index + 12, base)
    checksum = 0
    for (word,) in struct.iter_unpack("<Q", pack[:24] + pack[32:]):
        checksum = (checksum ^ word) * 0x9E3779B97F4A7C15 % 2**64
        checksum ^= checksum >> 32
    struct.pack_into("<Q", pack, 24, checksum)
    return bytes(pack)


def holding(pack):
    """A program with this pack in its data, as earlier releases made them."""
    write("k.pack", pack)
    write("k.s", '.section .fatpack,"a"\n.balign 16\n.incbin "k.pack"\n')
    run("gcc", "-Wa,--noexecstack", "k.s", write("main.c", "int main(void) {}"), "-o", "app")
    return "app"


def test_version_1_has_chains_of_three_links_at_most():
    # Five records share a frame that refers to nothing, and so decodes behind any base.
    whole = read(DATA / "version1.fatpack")
    records = [whole[32 + 32 * index :][:32] for index in range(whole[12])]
    alone = next(record for record in records if record[12:16] == b"\xff" * 4)
    head = whole[:12] + struct.pack("<I", 5) + whole[16:32]
    pack = with_bases(head + 5 * alone + whole[32 + 5 * 32 :], [-1] * 5)
    for bases, sound in [
        ([-1, 0, 1, 2, 2], True),
        ([-1, 0, 1, 2, 3], False),
        ([1, 2, 3, 4, -1], False),
        ([-1, 0, 1, 4, 3], False),
    ]:
        app = holding(with_bases(pack, bases))
        assert ("3 deep" in fatbin("check", app, status=0 if sound else 1).stderr) != sound


def test_pack_of_version_1_still_opens():
    """The fixture is never made again: it stands for what users have stored."""
    pack = DATA / "version1.fatpack"
    expected = (DATA / "version1.sha256").read_text().strip()
    fatbin("repack", pack, "-o", "plain.fatbin", "--compress-mode=none")
    assert hashlib.sha256(read("plain.fatbin")).hexdigest() == expected
    link(pack)
    assert unpacked(0) == read("plain.fatbin")
    assert slots(unpacked(90)) == ["cubin 90", "cubin 90a", "ptx 90"]


def test_pack_of_version_2_still_opens():
    """This fixture is never made again either."""
    fatbin("repack", DATA / "version2.fatpack", "-o", "plain.fatbin", "--compress-mode=none")
    expected = (DATA / "version2.sha256").read_text().strip()
    assert hashlib.sha256(read("plain.fatbin")).hexdigest() == expected
    assert "4 containers" in fatbin("list", DATA / "version2.fatpack").stdout


def test_damage_to_version_2_is_noticed_and_spares_other_images():
    link(packed("k.fatbin", "elf:80", "ptx:90"), "--pack=k.pack")
    pack, program = read("k.pack"), read("app")
    for offset in [12, 16, 24, 28, *range(40, len(pack) - 8, 97), len(pack) - 12]:
        flipped = pack[:offset] + bytes([pack[offset] ^ 0x10]) + pack[offset + 1 :]
        write("app", program.replace(pack, flipped))
        run("./app", 0, "out.fatbin", status=3)
        assert "damaged" in refusal("check", write("bad.pack", flipped))
    # The last frame is that of the PTX.
    assert slots(unpacked(80)) == ["cubin 80"]


def test_damage_to_version_1_is_noticed():
    pack = read(DATA / "version1.fatpack")
    fatbin("check", holding(pack))
    for offset in [8, 12, 16, 24, 40, 300, len(pack) // 2, len(pack) - 1]:
        flipped = bytearray(pack)
        flipped[offset] ^= 0x10
        message = refusal("check", holding(bytes(flipped)))
        assert ("version 17 is unknown" if offset == 8 else "damaged") in message


@pytest.mark.parametrize("form", ["", "FORMAT SOURCE"])
def test_embed_fatbin_solid(project, form):
    project.write("client.c", b'#include "k.fatbin.h"\n' + read(DATA / "unpack_client.c"))
    project.write("nothing.c", "int nothing;")
    project.write(
        "uses.cpp", '#include "k.fatbin.h"\nvoid* all() { return k_fatbin_unpack(0, nullptr); }'
    )
    project.define(
        f"""add_fatbin(k SOURCES k.cu ARCHITECTURES 80-real 90-real COMPRESS size)
        add_library(holder STATIC uses.cpp client.c)
        embed_fatbin(holder k SOLID {form})
        add_executable(app nothing.c)
        target_link_libraries(app holder pthread)""",
        "C CXX",
    )
    assert "--solid --compress-mode=size" in project.build("--verbose")
    project.edit("k.cu", "= __CUDA_ARCH__", "= 1 + __CUDA_ARCH__")
    actions = project.actions()
    assert any("Linking" in action for action in actions)
    compiled = [action.split("/")[-1] for action in actions if "Building" in action]
    assert compiled == (["solid1.fatbin.c.o"] if "SOURCE" in form else [])
    run(project.file("app"), 90, "out.fatbin")
    (entry,) = entries("out.fatbin")
    assert entry.codec == "none" and entry.payload == entries(project.file("k.fatbin"))[1].payload


def test_generated_code_ignores_the_warnings_of_its_user(project):
    packed(project.write("k.fatbin", ""), "elf:90")
    project.define(
        """add_compile_options(-Werror -Wold-style-cast -Wuseless-cast -Wredundant-decls)
        add_library(holder STATIC)
        embed_fatbin(holder k.fatbin SOLID FORMAT SOURCE)""",
        "CXX",
    ).build()
    assert "runs cubin" in fatbin("check", project.file("libholder.a"), "--gpu=90").stdout

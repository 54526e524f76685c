"""`check`, `list` and `repack` on files where the obvious answer is wrong."""

import json
import random
import re
import struct

import pytest

from support.samples import compiled, cubin, image, packed, ptx
from support.tools import FATBIN, dependency, fatbin, read, refusal, run, write

HEAD = ".version 8.0\n.target sm_80\n.address_size 64\n"
PROGRAM = "__global__ void k() {}\nint main() { k<<<1, 1>>>(); }"
KERNEL = ".visible .entry k() { ret; }\n"


def listed(file, *keys):
    images = json.loads(fatbin("list", "--json", file).stdout)
    return [tuple(image[key] for key in keys) for image in images]


def text_for(arch, body=KERNEL, version="8.8"):
    return write(f"{arch}.ptx", f".version {version}\n.target sm_{arch}\n.address_size 64\n{body}")


def assembled(arch, *options, body=KERNEL, ptxas="ptxas"):
    source = text_for(arch, body)
    run(ptxas, f"-arch=sm_{arch}", *options, source, "-o", f"{arch}.cubin")
    return f"{arch}.cubin"


def embedded(name, file, *options):
    fatbin("embed", file, f"--name={name}", f"--object={name}.o", *options)
    return f"{name}.o"


@pytest.mark.parametrize(
    "text, whole",
    [
        ("", True),
        (".extern .func f(.param .b32 x)", True),
        ('.file 1 "a{;\\"\n.file 2 "two\nlines}"', True),
        ("/*/ { */ // {", True),
        ('# 1 "a{"\n', True),
        (".global .b8 x[2] = {1, 2};\n.section .debug_loc { }", True),
        ('.entry k() .pragma "nounroll"; { { ret; } }', True),
        (".extern .func f(.param .b32", False),
        (".visible .entry k()", False),
        (".entry k() { { ret; }", False),
        (".entry k() { ret; } }", False),
        (".global .b8 x[2] = {1, 2}", False),
        (".vis", False),
        ('.file 1 "a', False),
        ("/* note", False),
    ],
)
def test_ptx_is_whole_where_ptxas_says_so(text, whole):
    file = write("k.ptx", HEAD + text)
    assert (run("ptxas", "-arch=sm_80", file, "-o", "out", status=None).returncode == 0) == whole
    result = fatbin("check", file, status=0 if whole else 1)
    assert whole or "ptx sm_80: damaged" in result.stderr


def test_ptx_cut_anywhere_in_a_function_is_damaged():
    text = read(ptx("90", "-G"))
    assert "sound" in fatbin("check", ptx("90", "-G")).stdout
    start = text.index(b".visible .entry")
    for end in random.Random(1).sample(range(start + 2, text.index(b"\n}", start)), 25):
        assert "the PTX is cut off" in refusal("check", write("cut.ptx", text[:end]))
    packing = fatbin("--create=k.fatbin", image("ptx", "90", "cut.ptx"))
    assert "warning: cut.ptx: damaged: the PTX is cut off" in packing.stderr
    assert "the PTX is cut off" in refusal("check", "k.fatbin")
    assert "cut.ptx: damaged" in refusal("embed", "cut.ptx", "--name=k", "--object=k.o")


def test_objects_that_await_a_device_link_count_beside_finished_ones():
    library = embedded("library", assembled(80, "-c"), "--relocatable")
    plain = embedded("plain", packed("k.fatbin", "elf:80", "elf:90"))
    run("ar", "rcs", "lib.a", library, plain)
    run("ld", "-r", library, plain, "-o", "both.o")
    for file in ("lib.a", "both.o"):
        for question in ([], ["--relocatable"]):
            failure = fatbin("check", file, "--gpu=90", *question, status=1).stderr
            assert "sm_90 has no usable image in container" in failure and "kernel k)" in failure
            answer = fatbin("check", file, "--gpu=86", *question).stdout
            assert (
                "links cubin sm_80 in 1 container" in answer and "runs cubin sm_80 in 1" in answer
            )
    # No device link has taken it, so only a link at run time can.
    run("gcc", "-shared", library, plain, "-o", "lib.so")
    assert "sm_90 has no usable image" in refusal("check", "lib.so", "--gpu=90")


def test_finished_cubin_is_no_input_for_a_link():
    assert "is not relocatable" in refusal("check", cubin(), "--gpu=90", "--relocatable")


def test_module_without_a_kernel_gets_a_warning_unless_it_is_a_library():
    template = "template <class T> __global__ void fill(T*) {}"
    hollow = packed("hollow.fatbin", f"elf:90:{cubin(source=template)}")
    full = packed("full.fatbin", "elf:90")
    assert "warning: it has no kernel" in fatbin("check", hollow).stdout
    assert "warning: it has no kernel" in fatbin("check", text_for(80, "")).stdout
    assert "warning: it has no kernel" in fatbin("check", embedded("hollow", hollow)).stdout
    several = write("several.fatbin", read(full) + read(hollow) * 2)
    assert "warning: in container 1, container 2 there" in fatbin("check", several).stdout

    run("ar", "rcs", "lib.a", "hollow.o", embedded("full", full))
    library = packed("library.fatbin", "--cmdline=--compile-only", "ptx:80:80.ptx")
    for quiet in ([full], ["lib.a"], [library], [assembled(90, "-c", body="")]):
        assert "warning" not in fatbin("check", *quiet).output
    assert "warning" not in fatbin("check", hollow, "--relocatable").output


def test_driver_must_know_the_cubin_and_the_gpu():
    for question in (["--gpu=120"], []):
        message = refusal("check", cubin("120"), "--driver=12.8", *question)
        assert "is from CUDA 13.0, which needs a driver for CUDA 13.0" in message
    for toolkit, driver in (("cuda-12.9", "12.8"), ("cuda-newest", "13.0")):
        file = assembled(120, ptxas=dependency(f"{toolkit}/bin/ptxas"))
        assert "runs cubin" in fatbin("check", file, "--gpu=120", f"--driver={driver}").stdout
    old = text_for(80, version="8.0")
    message = refusal("check", old, "--gpu=120", "--driver=12.4")
    assert "the GPU sm_120 needs a driver for CUDA 12.8" in message
    assert "(driver for CUDA 12.8 or newer)" in fatbin("check", old, "--gpu=120").stdout


def test_tegra_is_not_promised_the_cubins_of_other_gpus():
    for arch in (80, 86):
        answer = refusal("check", assembled(arch), "--gpu=87")
        assert "NVIDIA does not promise" in answer and "Add 87" in answer
    assert "Tegra" in refusal("check", assembled(87), "--gpu=89")
    both = packed("k.fatbin", "elf:80:80.cubin", "elf:87:87.cubin")
    answer = fatbin("check", both, "--gpu=87,89").stdout
    assert "sm_87 runs cubin sm_87\n" in answer and "sm_89 runs cubin sm_80\n" in answer
    answer = fatbin("check", packed("k.fatbin", "elf:80:80.cubin", "ptx:80:80.ptx"), "--gpu=87")
    assert re.search(r"runs ptx sm_80 .*, or perhaps cubin sm_80", answer.stdout)
    assert "warning" not in answer.output


def test_link_prefers_a_sure_image_to_a_closer_one():
    library = packed("k.fatbin", *(f"elf:{sm}:{assembled(sm, '-c')}" for sm in (80, 87)))
    assert "links cubin sm_80" in fatbin("check", library, "--gpu=89", "--relocatable").stdout
    alone = refusal("check", "87.cubin", "--gpu=89", "--relocatable")
    assert "sm_89 has no usable image: nvlink 13.5 takes" in alone


def test_101_belongs_to_the_family_of_110():
    assert "runs ptx sm_101f" in fatbin("check", text_for("101f"), "--gpu=110").stdout
    assert "is now sm_110" in refusal("check", "101f.ptx", "--gpu=103")
    assert "another family" in refusal("check", assembled("100f"), "--gpu=101")


def test_repack_empties_no_container():
    both = read(packed("a.fatbin", "elf:80", "elf:90")) + read(packed("b.fatbin", "elf:80"))
    write("k.fatbin", both)
    message = refusal("repack", "k.fatbin", "-o=less", "--keep=90")
    assert "k.fatbin: --keep would leave no image in container 1 (kernel which)" in message
    assert fatbin("repack", "k.fatbin", "-o=less", "--keep=80").stderr == ""


def without_section_headers(file):
    data = bytearray(read(file))
    struct.pack_into("<Q", data, 40, 0)
    struct.pack_into("<HH", data, 60, 0, 0)
    return write("bare", bytes(data))


def test_files_without_section_headers():
    plain = embedded("plain", packed("k.fatbin", "elf:80", "ptx:90"))
    library = embedded("library", assembled(80, "-c"), "--relocatable")
    solid = embedded("solid", "k.fatbin", "--solid", "--source=unpack.c")
    run("gcc", "-shared", "-fPIC", plain, library, solid, "unpack.c", "-o", "lib.so")
    keys = ("kind", "arch", "size", "relocatable", "solid")
    bare = without_section_headers("lib.so")
    assert listed(bare, *keys) == listed("lib.so", *keys) and len(listed(bare)) == 5
    assert "runs ptx sm_90" in fatbin("check", bare, "--gpu=120").stdout
    cut = write("cut", read(bare)[: read(bare).index(read("k.fatbin"))])
    assert "cut: truncated" in refusal("list", cut)

    separate = compiled("exe", "-rdc=true", "-arch=sm_90", source=PROGRAM)
    assert listed(without_section_headers(separate), *keys) == listed(separate, *keys) != []
    # The tool has both magic numbers among its constants.
    assert "no device code" in fatbin("list", without_section_headers(FATBIN)).stdout


def test_coff_section_names_in_base_64():
    embedded("k", packed("k.fatbin", "elf:90"), "--target=x86_64-pc-windows-msvc")
    data = bytearray(read("k.o"))
    symbols, count = struct.unpack_from("<II", data, 8)
    strings = symbols + 18 * count
    data += bytes(strings + 10_417_094 - len(data)) + b".nv_fatbin\0"
    struct.pack_into("<I", data, strings, len(data) - strings)
    data[20:28] = b"//AAnvPG"
    write("far.obj", bytes(data))
    assert listed("far.obj", "kind", "arch") == [("cubin", "90")]


@pytest.mark.parametrize("start", [b"MZ", b"MZ is a signature. " * 9, b"d\x86" + b"x" * 99])
def test_archive_members_that_only_start_like_objects(start):
    member = embedded("k", packed("k.fatbin", "elf:90"))
    run("ar", "rcS", "lib.a", write("notes.txt", start + b" and then some more text"), member)
    assert listed("lib.a", "member", "arch") == [("k.o", "90")]


@pytest.mark.parametrize("control", ["\x1b", "\r", "\u009b"])
def test_file_names_do_not_reach_the_terminal_unescaped(control):
    name = packed(f"k{control}[2J", "elf:90")
    run("gcc", "-c", "-xc", "/dev/null", "-o", f"{name}.o")
    for words in (
        ["list", name],
        ["list", f"{name}.o"],
        ["list", f"{name}.missing"],
        ["check", name, "--gpu=80,90"],
        ["extract", name, "-o=out"],
        ["--create=out.fatbin", image("elf", "90a", write(f"{name}.cubin", read(cubin())))],
    ):
        output = fatbin(*words, status=None).output
        assert "k?[2J" in output and output.count("[2J") == output.count("k?[2J")
    assert listed(name, "file") == [(name,)]

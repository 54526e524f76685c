"""Programs and shared libraries get smaller, and remain what other tools expect."""

import os
import re
import struct

import pytest

from support.container import entries, slots
from support.programs import listed_images
from support.samples import cubin, packed
from support.shrinking import (
    MAIN,
    READER,
    assembly,
    assert_only_for_90,
    containers_in,
    dumped,
    module,
    section,
    shrink,
    size_of,
    sources,
)
from support.tools import cuobjdump, fatbin, program, read, run, write
from support.wine import wine

FORMS = {
    "shared": ["-shared", "-fPIC"],
    "pie": ["-pie", "-fPIE"],
    "fixed": ["-no-pie", "-fno-pie"],
}
LINKERS = ["bfd", "gold", "lld", "mold"]
CASES = [("g++", form, [f"-fuse-ld={linker}"]) for linker in LINKERS for form in FORMS]
CASES += [
    *(("g++", form, ["-Wl,-z,pack-relative-relocs"]) for form in ("shared", "pie")),
    ("g++", "shared", ["-Wl,-z,noseparate-code,-z,max-page-size=0x200000", "-Wl,-z,now"]),
    ("g++", "shared", ["-mcmodel=large", "-Wl,--hash-style=sysv"]),
    *(("aarch64-linux-gnu-g++", form, []) for form in FORMS),
]


def link(compiler, form, options, more=""):
    """Returns the file with the containers, and the command that dumps them."""
    common = [program(compiler), "-g", "-Wl,--build-id", *options]
    if form == "shared":
        run(*common, *FORMS[form], *sources(more), "-o", "libk.so")
        run(compiler, write("main.cpp", MAIN), "-L.", "-lk", "-o", "app")
    else:
        run(*common, *FORMS[form], *sources(more), write("main.cpp", MAIN), "-o", "app")
    emulator = [program("qemu-aarch64"), "-L", "/usr/aarch64-linux-gnu"]
    return "libk.so" if form == "shared" else "app", [*emulator * ("aarch64" in compiler), "./app"]


def complaints(file):
    text = run(program("eu-elflint"), "--gnu-ld", file, status=None).output
    # mold gives that section the offset 0, so that it seems to lie in the first segment.
    return set(re.sub(r"\d+|.*relro_padding.*", "", text).split("\n"))


def hardening(file):
    segments = re.findall(
        r"^ +(GNU_\w+|TLS|NOTE|INTERP)(?: +\S+){3}(.*)", run("readelf", "-lW", file).stdout, re.M
    )
    flags = re.findall(r"\((FLAGS.*)", run("readelf", "-dW", file).stdout)
    return segments, flags, run("readelf", "-nW", file).stdout


def assert_freed(file, size_before, is_cut):
    """The code for the other GPUs has left the file, or else has become zeros."""
    freed = 3 * size_of("80", "86") - 4096
    if is_cut:
        assert size_before - len(read(file)) > freed
    else:
        assert len(read(file)) == size_before
        gone = [entry for number in range(3) for entry in entries(module(number))[:2]]
        assert not any(entry.stored in read(file) for entry in gone)


@pytest.mark.parametrize("compiler, form, options", CASES, ids=lambda value: str(value)[:40])
def test_file_gets_smaller_and_still_works(compiler, form, options):
    file, command = link(compiler, form, options)
    os.chmod(file, 0o751)
    page = 65536 if "aarch64" in compiler else 4096
    before, known, properties = len(read(file)), complaints(file), hardening(file)
    assert slots(dumped(*command)) == ["cubin 80", "cubin 86", "cubin 90", "ptx 80"] * 3

    assert "zeros" not in shrink(file, "--gpu=90", "--in-place").stdout
    assert before - len(read(file)) > 3 * size_of("80", "86") - page
    assert_only_for_90(dumped(*command))
    assert complaints(file) <= known and hardening(file) == properties
    assert os.stat(file).st_mode & 0o7777 == 0o751
    assert listed_images(cuobjdump("-lelf", file)) == ["sm_90.cubin"] * 3

    once = read(file)
    shrink(file, "--gpu=90", "--in-place")
    assert read(file) == once
    shrink(file, "--compress-mode=size", "--in-place")
    assert len(once) - len(read(file)) > 3 * size_of("90") - 6000 - page
    assert_only_for_90(dumped(*command))

    shrunk = read(file)
    assert run(compiler.replace("g++", "strip"), file).output == ""
    assert_only_for_90(dumped(*command))
    write(file, shrunk)
    run(program("patchelf"), "--set-rpath", "/a/rather/long/path" * 10, file)
    assert_only_for_90(dumped(*command))


@pytest.mark.parametrize("compiler, form, options", CASES, ids=lambda value: str(value)[:40])
def test_file_grows_and_still_works(compiler, form, options):
    file, command = link(compiler, form, options)
    before, known, properties = len(read(file)), complaints(file), hardening(file)
    expected = ["cubin 80", "cubin 86", "cubin 90", "ptx 80"]
    for gpu in (120, 100):
        assert "cannot" not in fatbin("assemble", file, f"--gpu={gpu}", "--in-place").stdout
        expected.append(f"cubin {gpu}")
        assert slots(dumped(*command)) == expected * 3
        assert complaints(file) <= known and hardening(file) == properties
    assert len(read(file)) < before + (300_000 if "aarch64" in compiler else 50_000)
    assert listed_images(cuobjdump("-lelf", file)).count("sm_120.cubin") == 3

    grown = read(file)
    assert run(compiler.replace("g++", "strip"), file).output == ""
    assert slots(dumped(*command)) == expected * 3
    write(file, grown)
    run(program("patchelf"), "--set-rpath", "/a/rather/long/path" * 10, file)
    assert slots(dumped(*command)) == expected * 3
    write(file, grown)
    shrink(file, "--gpu=90", "--in-place")
    assert len(read(file)) < before
    assert_only_for_90(dumped(*command))


def test_container_that_cannot_move_stays_while_the_others_grow():
    file, command = link("g++", "shared", [], more=".text\nlea data1(%rip), %rax\n")
    output = fatbin("assemble", file, "--gpu=120", "--in-place").stdout
    assert "container 1 (kernel k1) cannot be given machine code" in output
    for _ in range(2):
        assert ["cubin 120" in one for one in containers_in(dumped(*command))] == [
            True,
            False,
            True,
        ]
        fatbin("check", file, "--gpu=90")
        assert run("strip", file).output == ""


def test_private_containers_of_nvidias_libraries_are_pruned_where_they_are():
    table = f""".section .rodata
        .balign 8
        other: .incbin "{packed("other.fatbin", "elf:100", "elf:90")}"
        entered: .incbin "{packed("entered.fatbin", "elf:100")}"
        .data
        .quad other, entered + 80"""
    for name in ("k", "cublas"):
        file, _ = link("g++", "shared", [f"-Wl,-soname,lib{name}.so"], more=table)
        shrink(file, "--gpu=90", "--in-place")
        private = section(file, ".rodata")
        assert read("entered.fatbin") in private
        assert (read("other.fatbin") in private) == (name == "k")
    kept = read(packed("kept.fatbin", "elf:90"))
    assert kept.ljust(len(read("other.fatbin")), b"\0") + read("entered.fatbin") in private


@pytest.mark.parametrize("form", FORMS)
def test_file_that_patchelf_has_changed(form):
    file, command = link("g++", form, [])
    run(program("patchelf"), "--set-rpath", "$ORIGIN/../lib" * 10, file)
    before = len(read(file))
    shrink(file, "--gpu=90", "--in-place")
    # In a program with a fixed address, it puts .dynamic where the table of segments would grow.
    assert_freed(file, before, is_cut=form != "fixed")
    assert_only_for_90(dumped(*command))


def test_empty_segment_beyond_the_end_of_the_file():
    """strip leaves that of .tbss there in a program from lld."""
    file, command = link("g++", "pie", [])
    data = bytearray(read(file))
    stack = data.index(struct.pack("<II", 0x6474E551, 6))
    struct.pack_into("<Q", data, stack + 8, len(data) + 4096)
    write(file, bytes(data))
    assert "zeros" not in shrink(file, "--gpu=90", "--in-place").stdout
    assert_only_for_90(dumped(*command))
    write(file, bytes(data) + b"appended")
    assert "zeros" in shrink(file, "--gpu=90", "--in-place").stdout


@pytest.mark.parametrize("form", FORMS)
def test_debug_information_can_be_split_off(form):
    file, _ = link("g++", form, [])
    shrink(file, "--gpu=90", "--in-place")
    assert run("objcopy", "--only-keep-debug", file, "debug").output == ""


def test_gdb_unwinds_and_finds_the_containers():
    file, _ = link("g++", "shared", [])
    shrink(file, "--gpu=90", "--in-place")
    script = ["set breakpoint pending on", "break fclose", "run dumped", "bt", "x/wx &data2"]
    words = [word for line in script for word in ("-ex", line)]
    output = run(
        program("gdb"), "-batch", "-nx", *words, "./app", env={"LD_LIBRARY_PATH": "."}
    ).output
    assert "in dump" in output and "in main" in output and "0xba55ed50" in output
    assert "libk.so" not in "".join(re.findall("warning.*", output))


CODE = {
    "g++ pie": "lea data1(%rip), %rax",
    "g++ fixed": "mov $data1, %eax",
    "g++ shared": "movabs $data1@GOTOFF, %rax",
    "aarch64-linux-gnu-g++ pie": "adrp x3, data1\nnop\nadd x0, x3, :lo12:data1",
}


def address_of(symbol, file):
    return re.search(rf"(\w+) . {symbol}$", run("nm", file).stdout, re.M)[1]


@pytest.mark.parametrize("case", CODE)
def test_container_that_code_refers_to_stays_where_it_is(case):
    file, command = link(*case.split(), [], more=f".text\n{CODE[case]}\nret")
    before, address = len(read(file)), address_of("data1", file)
    assert (
        "are now zeros, so that gain shows only once"
        in shrink(file, "--gpu=90", "--in-place").stdout
    )
    assert (
        address_of("data1", file) == address
        and before - len(read(file)) > size_of("80", "86") - 65536
    )
    assert_only_for_90(dumped(*command))


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("first", [True, False])
def test_embedded_files_keep_their_size_and_bare_images_their_bytes(form, first):
    write("bare.cubin", read(cubin("80")))
    fatbin("embed", "bare.cubin", "--name=bare", "--object=bare.o")
    fatbin("embed", module(3), "--name=own", "--object=own.o")
    user = """extern "C" const char *const own_fatbin, *const bare_fatbin;
        extern "C" const size_t own_fatbin_size, bare_fatbin_size;
        static int writes = fwrite(own_fatbin, 1, own_fatbin_size, fopen("own", "wb")) +
                            fwrite(bare_fatbin, 1, bare_fatbin_size, fopen("bare", "wb"));"""
    objects = ["own.o", "bare.o"]
    inputs = [*objects * first, write("modules.s", assembly()), *objects * (not first)]
    inputs += [write("reader.cpp", READER + user)]
    run("g++", *FORMS[form], *inputs, *[write("main.cpp", MAIN)] * (form != "shared"), "-o", "file")
    command = ["./file"]
    if form == "shared":
        run("g++", "main.cpp", "./file", "-o", "app")
        command = ["./app"]
    before = len(read("file"))
    assert "of device code is untouched" in shrink("file", "--gpu=90", "--in-place").stdout
    assert_only_for_90(dumped(*command))
    assert_only_for_90(read("own"), [3])
    assert len(read("own")) == len(read("m3.fatbin")) and read("bare") == read("bare.cubin")
    assert_freed("file", before, is_cut=(form, first) != ("fixed", False))


def test_what_is_not_understood_stays_and_is_counted():
    loose = "".join(
        f'.section {name},"a"\n.balign 8\n.incbin "{module(4)}"\n'
        for name in (".nv_fatbin", ".mine")
    )
    file, command = link("g++", "shared", [], more=loose)
    assert (
        f"{2 * len(read('m4.fatbin')) / 1000:.1f} kB of device code is untouched"
        in shrink(file, "--gpu=90", "--in-place").stdout
    )
    assert section(file, ".mine") == read("m4.fatbin")
    assert section(file, ".nv_fatbin").endswith(read("m4.fatbin"))
    assert_only_for_90(dumped(*command))


@pytest.mark.parametrize("kind", ["appended", "static"])
def test_file_that_cannot_be_cut_is_rewritten_in_place(kind):
    file, command = link("g++", "fixed", ["-static"] * (kind == "static"))
    before = read(write(file, read(file) + b"payload" * (kind == "appended")))
    assert "gain shows only once it is compressed" in shrink(file, "--gpu=90", "--in-place").stdout
    assert len(read(file)) == len(before) and read(file)[-7:] == before[-7:]
    assert_only_for_90(dumped(*command))


def test_signed_file_is_refused():
    file, _ = link("g++", "shared", [])
    signed = read(write(file, read(file) + b"~Module signature appended~\n"))
    assert f"{file}: it is signed" in shrink(file, "--gpu=90", "--in-place", status=1).stderr
    assert read(file) == signed


def windows_program(*inputs):
    reader = write("reader.cpp", READER + MAIN)
    run(program("x86_64-w64-mingw32-g++-posix"), "-static", reader, *inputs, "-o", "app.exe")


def checksum_is_right(file):
    data = read(file)
    at = int.from_bytes(data[60:64], "little") + 88
    words = memoryview(data[:at] + bytes(4) + data[at + 4 :] + b"\0" * (len(data) % 2)).cast("H")
    return (sum(words) - 1) % 0xFFFF + 1 + len(data) == int.from_bytes(data[at : at + 4], "little")


def test_coff_library_gets_smaller_and_pe_is_rewritten_in_place():
    for number in range(3):
        text = write(f"{number}.s", assembly([number], windows=True))
        run(program("x86_64-w64-mingw32-gcc"), "-c", text, *["-Wa,-mbig-obj"] * (number == 1))
    run("x86_64-w64-mingw32-ar", "rcs", "k.lib", "0.o", "1.o", "2.o")
    shrink("k.lib", "--gpu=86,90", "-o", "small.lib")
    assert len(read("k.lib")) - len(read("small.lib")) > 3 * size_of("80")
    windows_program("small.lib")
    size = len(read("app.exe"))
    assert checksum_is_right("app.exe")
    assert (
        "gain shows only once it is compressed"
        in shrink("app.exe", "--gpu=90", "--in-place").stdout
    )
    assert len(read("app.exe")) == size and checksum_is_right("app.exe")
    wine("app.exe", "dumped")
    assert_only_for_90(read("dumped"))

    data = bytearray(read("app.exe"))
    data[int.from_bytes(data[60:64], "little") + 24 + 148] = 8
    write("app.exe", bytes(data))
    assert (
        "it is signed" in shrink("app.exe", "--compress-mode=size", "--in-place", status=1).stderr
    )


def test_sections_that_would_take_quadratic_time_are_refused():
    empty = bytes.fromhex("50ed55ba01001000") + bytes(8)
    small = packed("small.fatbin", "ptx:90")
    sections = [
        f'.section .nv_fatbin,"a",@progbits,unique,{number}\n.incbin "{small}"\n'
        for number in range(257)
    ]
    run("gcc", "-c", write("many.s", "".join(sections)))
    assert "over the limit" in shrink("many.o", "--gpu=90", "--dry-run", status=1).stderr

    def header(name, size, offset):
        return struct.pack("<8s6I2HI", name, 0, 0, size, offset, 0, 0, 0, 0, 0x40000040)

    start = 20 + 40 * 10
    table = header(b".nv_fatb", 16, start) + header(b".data", 1000, start + 16) * 9
    head = struct.pack("<2H3I2H", 0x8664, 10, 0, start + 1016, 0, 0, 0)
    write("same.obj", head + table + empty + bytes(1000) + struct.pack("<I", 4))
    assert "overlap" in shrink("same.obj", "--compress-mode=size", "--dry-run", status=1).stderr


@pytest.mark.parametrize("compiler", ["g++", "aarch64-linux-gnu-g++"])
@pytest.mark.parametrize("archiver", [["ar"], ["llvm-ar-19", "--format=bsd"], ["llvm-ar-19"]])
def test_objects_and_archives(compiler, archiver):
    run(
        program(compiler),
        "-g",
        "-c",
        write("two with a long name.s", assembly([0, 1])),
        write("one.s", assembly([2])),
    )
    members = ["two with a long name.o", write("odd.txt", "MZ!"), "one.o"]
    run(
        program(archiver[0]),
        *archiver[1:],
        "rcs",
        "libk.a",
        *members,
        env={"SYM64_THRESHOLD": len(archiver) - 1},
    )
    shrink("libk.a", "one.o", "--gpu=90", "-o", "out")
    assert len(read("libk.a")) - len(read("out/libk.a")) > 3 * size_of("80", "86")
    assert run("ar", "p", "out/libk.a", "odd.txt").stdout == "MZ!"
    assert containers_in(section("out/one.o", ".nv_fatbin")) == [["cubin 90"]]
    assert complaints("out/one.o") <= complaints("one.o")
    index = [
        run(program("llvm-nm-19"), "--print-armap", file, status=None).stdout.split("\n\n")[0]
        for file in ("libk.a", "out/libk.a")
    ]
    assert index[0] == index[1] and "wrapper2 in one.o" in index[0]
    run(compiler, "-static", write("reader.cpp", READER + MAIN), "out/libk.a", "-o", "app")
    assert_only_for_90(dumped(*[program("qemu-aarch64")] * ("aarch64" in compiler), "./app"))

"""Objects for other platforms: linked by real linkers, and run where an emulator can."""

import json

import pytest

from support.project import DUMP, MAIN_JOB
from support.samples import cubin, packed
from support.tools import fatbin, program, read, run, write
from support.wine import wine

# Takes the place of nvcc's link stub.
STUB = """struct wrapper { int magic, version; const void* data; };
extern const struct wrapper __fatbinwrap_fatbin_k_0;
static int calls;
void __cudaRegisterLinkedBinary_fatbin_k_0(void (*done)(void**), const struct wrapper* wrapper,
                                           const char* id, void (*keep)(void*)) {
  done(0);
  keep(0);
  calls += wrapper == &__fatbinwrap_fatbin_k_0 && wrapper->magic == 0x466243b1 && id[8] == 'k' &&
           *(const unsigned*)wrapper->data == 0xba55ed50;
}
int main(void) { return 40 + calls; }
"""
COMPILERS = {
    "x86_64-linux-gnu": "gcc",
    "aarch64-linux-gnu": "aarch64-linux-gnu-gcc",
    "x86_64-w64-mingw32": "x86_64-w64-mingw32-gcc",
}


def execute(triple, *words, **options):
    if "mingw" in triple:
        return wine(*words, **options)
    return run(*([program("qemu-aarch64")] if "aarch64" in triple else []), *words, **options)


@pytest.mark.parametrize("triple", COMPILERS)
@pytest.mark.parametrize("data", ["--object=k.o", "--source=k.c"])
def test_programs_run(triple, data):
    link = [
        program(COMPILERS[triple]),
        "-static",
        "-Wl,--gc-sections",
        data.split("=")[1],
        "-o",
        "app.exe",
    ]
    embed = ["embed", "k.fatbin", "--name=k", f"--target={triple}", data, "--header=k.fatbin.h"]
    packed("k.fatbin", f"elf:90:{cubin('90', '-rdc=true')}", "ptx:90")
    write("dump.c", DUMP)
    # A relocatable object also links where no device link defines its registration.
    for options in ([], ["--large"], ["--relocatable"]):
        fatbin(*embed, *options)
        run(*link, "dump.c")
        execute(triple, "./app.exe", "dumped")
        assert read("dumped") == read("k.fatbin")
        assert "sm_90 " in fatbin("check", "app.exe", "--gpu=90").stdout
    run(*link, write("stub.c", STUB))
    execute(triple, "./app.exe", status=41)


@pytest.mark.parametrize("cpu", ["x86_64", "aarch64"])
@pytest.mark.parametrize("options", [[], ["--relocatable"]])
def test_lld_link_takes_the_object(cpu, options):
    triple = f"{cpu}-pc-windows-msvc"
    file = packed("k.fatbin", f"elf:90:{cubin('90', '-rdc=true')}")
    fatbin(
        "embed", file, "--name=k", f"--target={triple}", "--object=k.obj", "--header=k.h", *options
    )
    write(
        "main.c", '#include "k.h"\nint start(void) { return k_fatbin[0] + (k_fatbin_size > 99); }'
    )
    run(program("clang"), f"--target={triple}", "-c", "main.c", "-o", "main.obj")
    run(program("lld-link"), "/lib", "/out:k.lib", "k.obj")
    run(
        program("lld-link"),
        "/WX",
        "/entry:start",
        "/subsystem:console",
        "main.obj",
        "k.lib",
        "/out:app.exe",
    )
    for holder in ("k.obj", "k.lib", "app.exe"):
        (listed,) = json.loads(fatbin("list", "--json", holder).stdout)
        assert (listed["arch"], listed["relocatable"]) == ("90", bool(options))
    assert read(file) in read("app.exe")
    if cpu == "x86_64":
        wine("app.exe", status=0x51)


def test_big_coff_objects_are_read():
    fatbin("embed", packed("k.fatbin", "elf:90"), "--name=k", "--source=k.c")
    run(program("x86_64-w64-mingw32-gcc"), "-Wa,-mbig-obj", "-c", "k.c")
    assert "runs cubin" in fatbin("check", "k.o", "--gpu=90").stdout


@pytest.mark.parametrize(
    "triple, system", [("aarch64-linux-gnu", "Linux"), ("x86_64-w64-mingw32", "Windows")]
)
def test_cross_build_takes_the_format_from_the_target(project, triple, system):
    project.define(
        """add_fatbin(k SOURCES k.cu ARCHITECTURES 90)
        add_executable(app dump.c)
        set_target_properties(app PROPERTIES SUFFIX .exe LINK_OPTIONS -static)
        embed_fatbin(app k)""",
        "C",
    ).configure(
        f"-DCMAKE_SYSTEM_NAME={system}",
        f"-DCMAKE_SYSTEM_PROCESSOR={'AMD64' if system == 'Windows' else 'aarch64'}",
        f"-DCMAKE_C_COMPILER={program(COMPILERS[triple])}",
    )
    assert "fatbin.c" not in project.build()
    execute(triple, project.file("app.exe"), "dumped")
    assert read("dumped") == read(project.file("k.fatbin"))


def test_unknown_platform_gets_c(project):
    project.define(MAIN_JOB, "C").configure(
        "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=ppc64le"
    )
    assert "k.fatbin.c" in project.build()
    assert project.dumped() == read(project.file("k.fatbin"))

"""Two fatbins of one name in one program, for each kind of object and linker."""

from pathlib import Path

import pytest

from support.samples import packed
from support.tools import fatbin, program, refusal, run, write
from support.wine import wine

# Both give the architecture in the header of the first image, which is 44 bytes in.
READER = """#include "k.h"
int from_SIDE(void) { return k_fatbin_size > 44 ? k_fatbin[44] : 0; }
"""
SOLID_READER = """#include "k.h"
int from_SIDE(void) { return ((unsigned char*)k_fatbin_unpack(0, 0))[44]; }
"""
BOTH = """int from_a(void), from_b(void);
int main(void) { return from_a() == 80 && from_b() == 90 ? 7 : 1; }
"""
DECLARES = """extern const unsigned char* const k_fatbin;
extern const __SIZE_TYPE__ k_fatbin_size;
int main(void) { return k_fatbin_size > 44 ? k_fatbin[44] : 0; }
"""
SOLID_DECLARES = """void* k_fatbin_unpack(int, __SIZE_TYPE__*);
int main(void) { return ((unsigned char*)k_fatbin_unpack(0, 0))[44]; }
"""
# Stands in for the decoder where neither zstd nor a C library is at hand.
NO_DECODER = """#include <stddef.h>
#define FATBIN_UNPACKER
static void* fatbin_unpack(const unsigned char* pack, size_t, int, size_t*) {
  static unsigned char result[45];
  result[44] = pack[48];
  return result;
}
"""


class Gnu:
    def __init__(self, triple, *flags):
        self.triple = triple
        self.driver = [program(f"{triple}-gcc"), *flags]

    def compile(self, source, *options):
        run(*self.driver, "-c", source, *options, "-o", f"{source}.o")
        return f"{source}.o"

    def archive(self, name, objects):
        run(program(f"{self.triple}-gcc-ar"), "rcs", name, *objects)

    def check(self, inputs, status):
        run(*self.driver, *inputs, "-Wl,--gc-sections,--fatal-warnings", "-o", "app.exe")
        if "mingw" in self.triple:
            wine("app.exe", status=status)
        else:
            run("./app.exe", status=status)


class Msvc:
    triple = "x86_64-pc-windows-msvc"

    def compile(self, source, *options):
        run(
            program("clang"), f"--target={self.triple}", "-c", source, *options, "-o", f"{source}.o"
        )
        return f"{source}.o"

    def archive(self, name, objects):
        run(program("lld-link"), "/lib", f"/out:{name}", *objects)

    def check(self, inputs, status):
        run(
            program("lld-link"), "/WX", "/entry:main", "/subsystem:console", *inputs, "/out:app.exe"
        )
        wine("app.exe", status=status)


TOOLCHAINS = {
    "gcc": lambda: Gnu("x86_64-linux-gnu"),
    "gcc-lto": lambda: Gnu("x86_64-linux-gnu", "-flto", "-O2"),
    "mingw": lambda: Gnu("x86_64-w64-mingw32"),
    "msvc": Msvc,
}


def objects_of(toolchain, side, arch, form):
    file = packed(f"{side}.fatbin", f"elf:{arch}")
    reader = write(
        f"{side}/read.c", (SOLID_READER if form == "solid" else READER).replace("SIDE", side)
    )
    embed = ["embed", file, "--name=k", f"--tag={side}", f"--header={side}/k.h"]
    data = f"{side}/k.o"
    objects = [data]
    if form == "source":
        fatbin(*embed, f"--source={side}/k.c")
        objects = [toolchain.compile(f"{side}/k.c")]
    elif form == "llvm-ir":
        fatbin(*embed, f"--llvm-ir={side}/k.ll")
        llc = [program("llc"), f"-mtriple={toolchain.triple}", "-relocation-model=pic"]
        run(*llc, "-filetype=obj", f"{side}/k.ll", "-o", data)
    elif form == "solid":
        fatbin(
            *embed,
            f"--target={toolchain.triple}",
            f"--object={data}",
            "--solid",
            f"--source={side}/u.c",
        )
        for header in ("stdlib.h", "string.h", "zstd.h"):
            write(f"none/{header}", "")
        write(f"{side}/u.c", NO_DECODER + Path(f"{side}/u.c").read_text())
        objects.append(toolchain.compile(f"{side}/u.c", "-Inone", "-std=c2x"))
    else:
        fatbin(*embed, f"--target={toolchain.triple}", f"--object={data}", f"--{form}")
    return [toolchain.compile(reader), *objects]


@pytest.mark.parametrize("form", ["large", "source", "llvm-ir", "solid"])
@pytest.mark.parametrize("name", TOOLCHAINS)
def test_each_library_gets_its_own_image(name, form):
    toolchain = TOOLCHAINS[name]()
    a, b = objects_of(toolchain, "a", 80, form), objects_of(toolchain, "b", 90, form)
    toolchain.archive("a.lib", a)
    toolchain.archive("b.lib", b)
    both = toolchain.compile(write("both.c", BOTH))
    toolchain.check([both, *a, "b.lib"], 7)
    declares = toolchain.compile(
        write("declares.c", SOLID_DECLARES if form == "solid" else DECLARES)
    )
    toolchain.check([declares, "b.lib", "a.lib"], 90)


def test_tag_must_fit_into_a_symbol():
    file = packed("k.fatbin", "elf:90")
    assert "'a-b' cannot be part" in refusal("embed", file, "--name=k", "--tag=a-b", "--object=k.o")

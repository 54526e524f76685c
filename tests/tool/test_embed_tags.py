"""Two fatbins of one name in one program, for each kind of object and linker."""

from pathlib import Path

import pytest

from support.samples import packed
from support.tools import fatbin, program, refusal, run, write
from support.wine import wine

FORMS = ("large", "source", "llvm", "solid")

# Both give the architecture in the header of the first image, which is 44 bytes in.
ARCH = "({0}_fatbin_size > 44 ? {0}_fatbin[44] : 0)"
SOLID_ARCH = "((unsigned char*){0}_fatbin_unpack(0, 0))[44]"
BOTH = """int from_a(int), from_b(int);
int main(void) { return from_a(80) == 15 && from_b(90) == 15 ? 7 : 1; }
"""
# Stands in for the decoder where neither zstd nor a C library is at hand. It knows a pack by the
# sum of its bytes.
NO_DECODER = """#include <stddef.h>
#define FATBIN_UNPACKER
struct fatbin_shared { int unused; };
static void fatbin_release(struct fatbin_shared*) {}
static void* fatbin_unpack(struct fatbin_shared*, void (*)(void), const unsigned char* pack,
                           size_t size, unsigned, int, size_t*) {
  static unsigned char result[45];
  size_t sum = 0;
  while (size != 0) sum += pack[--size];
  result[44] = sum == SUM ? ARCH : 0;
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


def matches(arch):
    """An expression with one bit for each form that has this architecture."""
    return " | ".join(
        f"({(SOLID_ARCH if form == 'solid' else ARCH).format(form)} == {arch}) << {bit}"
        for bit, form in enumerate(FORMS)
    )


def objects_of(toolchain, side, arch):
    file = packed(f"{side}.fatbin", f"elf:{arch}")
    includes = "".join(f'#include "{form}.h"\n' for form in FORMS)
    function = f"int from_{side}(int arch) {{ return {matches('arch')}; }}\n"
    reader = write(f"{side}/read.c", includes + function)

    def embed(form, *options):
        names = (f"--name={form}", f"--tag={side}", f"--header={side}/{form}.h")
        fatbin("embed", file, *names, *options)

    target = f"--target={toolchain.triple}"
    embed("large", target, f"--object={side}/large.o", "--large")
    embed("source", f"--source={side}/source.c")
    embed("llvm", f"--llvm-ir={side}/llvm.ll")
    llc = [program("llc"), f"-mtriple={toolchain.triple}", "-relocation-model=pic"]
    run(*llc, "-filetype=obj", f"{side}/llvm.ll", "-o", f"{side}/llvm.o")
    solid = ("--solid", f"--source={side}/unpack.c", f"--pack={side}/pack")
    embed("solid", target, f"--object={side}/solid.o", *solid)
    known = (f"-DSUM={sum(Path(f'{side}/pack').read_bytes())}", f"-DARCH={arch}")
    write(f"{side}/unpack.c", NO_DECODER + Path(f"{side}/unpack.c").read_text())
    return [
        toolchain.compile(reader),
        toolchain.compile(f"{side}/source.c"),
        toolchain.compile(f"{side}/unpack.c", *known, "-std=c2x"),
        *(f"{side}/{form}.o" for form in ("large", "llvm", "solid")),
    ]


@pytest.mark.parametrize("name", TOOLCHAINS)
def test_each_library_gets_its_own_image(name):
    toolchain = TOOLCHAINS[name]()
    a, b = objects_of(toolchain, "a", 80), objects_of(toolchain, "b", 90)
    toolchain.archive("a.lib", a)
    toolchain.archive("b.lib", b)
    toolchain.check([toolchain.compile(write("both.c", BOTH)), *a, "b.lib"], 7)


@pytest.mark.parametrize("compiler", ["g++", "clang++", "x86_64-w64-mingw32-g++"])
def test_tagged_source_is_valid_cpp(compiler):
    fatbin("embed", packed("k.fatbin", "elf:90"), "--name=k", "--tag=a", "--source=k.cpp")
    run(program(compiler), "-Wall", "-Wextra", "-Werror", "-c", "k.cpp", "-o", "k.o")
    symbols = run(program("llvm-nm"), "--extern-only", "--just-symbol-name", "k.o").stdout.split()
    assert symbols == ["k_fatbin_a", "k_fatbin_size_a"]


def test_tag_must_fit_into_a_symbol():
    file = packed("k.fatbin", "elf:90")
    assert "'a-b' cannot be part" in refusal("embed", file, "--name=k", "--tag=a-b", "--object=k.o")

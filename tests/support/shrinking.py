"""Libraries that are laid out as nvcc's are, and that show what their wrappers lead to."""

import struct
from pathlib import Path

from support.container import entries, sections, slots
from support.samples import cubin, image, packed, ptx
from support.tools import fatbin, read, run, write

ARCHS = ["80", "86", "90"]
EVERY_ARCH = [f"-gencode=arch=compute_{sm},code=[sm_{sm},compute_{sm}]" for sm in ARCHS]
# Large enough to free whole pages of any size.
BALLAST = "__device__ int ballast[40000] = {%d};\n"

# It throws, so that the tables behind the containers must be in their place.
READER = """#include <cstdio>
#include <initializer_list>
struct Wrapper { int magic, version; const unsigned long long* data; void* more; };
extern "C" const Wrapper wrapper0, wrapper1, wrapper2;
static thread_local int calls;
extern "C" int dump(const char* path) try {
  FILE* out = fopen(path, "wb");
  for (const Wrapper* volatile wrapper : {&wrapper0, &wrapper1, &wrapper2}) {
    fwrite(wrapper->data, 1, 16 + wrapper->data[1], out);
  }
  fclose(out);
  throw ++calls;
} catch (int count) { return count - 1; }
"""
MAIN = 'extern "C" int dump(const char*);\nint main(int, char** argv) { return dump(argv[1]); }\n'


def module(number):
    source = (
        BALLAST % (number + 1)
        + f'extern "C" __global__ void k{number}(int* x) {{ *x = ballast[*x]; }}'
    )
    images = [image("elf", sm, cubin(sm, source=source)) for sm in ARCHS]
    return packed(Path(f"m{number}.fatbin").absolute(), *images, image("ptx", "80", ptx("80")))


def size_of(*archs):
    """The bytes of those cubins in one module."""
    return sum(len(entry.stored) for entry in entries(module(0))[:3] if entry.arch in archs)


def assembly(numbers=(0, 1, 2), more="", windows=False):
    text = ""
    for number in numbers:
        text += f""".section {'.nv_fatb,"dr"' if windows else '.nv_fatbin,"a"'}
            .balign 8
            data{number}: .incbin "{module(number)}"
            .section {'.nvFatBi,"dw"' if windows else '.nvFatBinSegment,"aw"'}
            .balign 8
            .globl wrapper{number}
            {"" if windows else f".hidden wrapper{number}"}
            wrapper{number}: .long 0x466243b1, 1
            .quad data{number}, 0
            """
    return text + more + ("\n" if windows else '\n.section .note.GNU-stack,""\n')


def sources(more=""):
    return [write("modules.s", assembly(more=more)), write("reader.cpp", READER)]


def dumped(*command):
    run(*command, "dumped", env={"LD_LIBRARY_PATH": "."})
    return read("dumped")


def assert_only_for_90(data, numbers=(0, 1, 2)):
    wanted = [entries(f"m{number}.fatbin")[2] for number in numbers]
    assert slots(data) == ["cubin 90"] * len(numbers)
    assert [e.payload.rstrip(b"\0") for e in entries(data)] == [
        e.payload.rstrip(b"\0") for e in wanted
    ]


def shrink(*words, **options):
    return fatbin("shrink", *words, **options)


def section(file, name):
    return dict(sections(read(file)))[name]


def containers_in(data):
    """The slots of each container of a section, which may have zeros between them."""
    found = []
    while data := data.lstrip(b"\0"):
        size = 16 + struct.unpack_from("<Q", data, 8)[0]
        found.append(slots(data[:size]))
        data = data[size:]
    return found

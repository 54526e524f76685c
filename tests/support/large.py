"""A `<<<>>>` library with more than 2 GiB of device code."""

import os
import struct

from support.programs import MAIN, TRIPLE
from support.samples import packed
from support.tools import read

SIZE = 800 << 20


def write_large_fatbin(path):
    """A real cubin with much padding, as a sparse file."""
    head = bytearray(read(packed("small.fatbin", "elf:90")))
    struct.pack_into("<Q", head, 8, SIZE - 16)
    struct.pack_into("<Q", head, 24, SIZE - 80)
    with open(path, "wb") as file:
        file.write(head)
        file.seek(SIZE - 1)
        file.write(path.stem.encode())


def define_large_library(project, more):
    """nvcc would take an hour for that much, so most of it is padded modules from the assembler."""
    work = MAIN.replace("int main", "int work").removesuffix("}\n") + "  return 0;\n}\n"
    project.write("ops.cu", work + TRIPLE)
    project.write("main.cpp", "int work();\nint main() { return work(); }")
    write_large_fatbin(project.source / "a.fatbin")
    lines = ['.pushsection .nv_fatbin, \\"a\\"', ".balign 8"]
    lines += [f'.incbin \\"{project.source}/a.fatbin\\"'] * 3 + [".popsection"]
    project.write("ballast.cpp", 'asm("' + "\\n".join(lines) + '");')
    project.define(
        f"""add_library(ops SHARED ops.cu ballast.cpp)
        set_target_properties(ops PROPERTIES CUDA_ARCHITECTURES 90)
        add_executable(app main.cpp)
        target_link_libraries(app ops)
        {more}""",
        "CXX CUDA",
    )


def assert_is_large(library):
    assert os.path.getsize(library) > 3 * SIZE

import os
import struct

from support.samples import packed
from support.tools import fatbin, read, run

SIZE = 800 << 20
READER = """#include <string.h>
#include "a.fatbin.h"
#include "b.fatbin.h"
#include "c.fatbin.h"
static int holds(const unsigned char* data, size_t size, char last) {
  return size == 800u << 20 && !memcmp(data, "\\x50\\xed\\x55\\xba", 4) && data[size - 1] == last;
}
int all_there(void) {
  return holds(a_fatbin, a_fatbin_size, 'a') && holds(b_fatbin, b_fatbin_size, 'b') &&
         holds(c_fatbin, c_fatbin_size, 'c');
}
"""


def write_large_fatbin(path):
    """A real cubin with much padding, as a sparse file."""
    head = bytearray(read(packed("small.fatbin", "elf:90")))
    struct.pack_into("<Q", head, 8, SIZE - 16)
    struct.pack_into("<Q", head, 24, SIZE - 80)
    with open(path, "wb") as file:
        file.write(head)
        file.seek(SIZE - 1)
        file.write(path.stem.encode())


def test_three_800_mib_fatbins_link_into_one_library(project):
    project.write("reader.c", READER)
    project.write("main.c", "int all_there(void);\nint main(void) { return !all_there(); }")
    for name in "abc":
        write_large_fatbin(project.source / f"{name}.fatbin")
    project.define(
        """add_library(large SHARED reader.c)
        embed_fatbin(large a.fatbin b.fatbin c.fatbin)
        add_executable(app main.c)
        target_link_libraries(app large)""",
        "C",
    )
    assert "relocation truncated to fit" in project.build_error()
    project.edit("CMakeLists.txt", "c.fatbin)", "c.fatbin LARGE)")
    project.build()
    run(project.file("app"))
    assert os.path.getsize(project.file("liblarge.so")) > 3 * SIZE
    report = fatbin("check", project.file("liblarge.so"), "--gpu=90").stdout
    assert "3 images verified" in report and "sm_90 runs cubin sm_90\n" in report

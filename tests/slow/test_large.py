import os

from support.large import SIZE, assert_is_large, define_large_library, write_large_fatbin
from support.tools import fatbin, run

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


def test_shrink_fatbins_cures_a_link_past_2_gib(project):
    define_large_library(project, "#shrink_fatbins(ops GPUS 90)")
    assert "relocation truncated to fit" in project.build_error()
    project.edit("CMakeLists.txt", "#", "")
    project.build()
    assert_is_large(project.file("libops.so"))
    run(project.file("app"), status=77, env={"CUDA_VISIBLE_DEVICES": ""})
    project.configure("-DCMAKE_SHARED_LINKER_FLAGS=-fuse-ld=gold")
    assert "link with GNU ld or lld" in project.build_error()
    project.configure("-DCMAKE_SHARED_LINKER_FLAGS=-fuse-ld=lld")
    project.build()
    run(project.file("app"), status=77, env={"CUDA_VISIBLE_DEVICES": ""})

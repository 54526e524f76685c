import pytest

from support.project import DUMP
from support.samples import cubin, packed, ptx
from support.tools import read, run

KERNEL = "add_fatbin(k SOURCES k.cu COMPILER nvrtc ARCHITECTURES 90-real)\n"


@pytest.mark.parametrize("form", ["", "FORMAT SOURCE"])
def test_every_kind_of_target(project, form):
    project.write("empty.c", "typedef int nothing;")
    body = KERNEL + "set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)\n"
    body += f"add_executable(app dump.c)\nembed_fatbin(app k {form})\n"
    for kind in ("STATIC", "SHARED", "OBJECT"):
        body += f"""add_library({kind}_lib {kind} dump.c)
        embed_fatbin({kind}_lib k {form})
        add_executable({kind}_app empty.c)
        target_link_libraries({kind}_app {kind}_lib)\n"""
    project.define(body, "C").build()
    for executable in ("app", "STATIC_app", "SHARED_app", "OBJECT_app"):
        assert project.dumped(executable) == read(project.file("k.fatbin"))
    assert "k_fatbin" not in run("nm", "-D", project.file("libSHARED_lib.so")).stdout


def test_library_that_holds_nothing_else(project):
    project.write("dump.cpp", DUMP)
    project.define(
        KERNEL
        + """add_library(data STATIC)
        embed_fatbin(data k)
        add_executable(app dump.cpp)
        target_include_directories(app PRIVATE $<TARGET_PROPERTY:data,INCLUDE_DIRECTORIES>)
        target_link_libraries(app data)""",
        "CXX",
    ).build()
    assert project.dumped() == read(project.file("k.fatbin"))


@pytest.mark.parametrize("extension", ["fatbin", "cubin", "ptx"])
def test_plain_file(project, extension):
    content = read(
        {"fatbin": packed("k.fatbin", "elf:90"), "cubin": cubin(), "ptx": ptx()}[extension]
    )
    project.write(f"my kernels-1.{extension}", content)
    dump = DUMP.replace("k.fatbin", "my_kernels_1.fatbin")
    project.write("dump.c", dump.replace("k_fatbin", "my_kernels_1_fatbin"))
    body = f'add_executable(app dump.c)\nembed_fatbin(app "my kernels-1.{extension}")'
    project.define(body, "C").build()
    assert project.dumped() == content


def test_fatbin_may_use_the_library_that_embeds_it(project):
    project.write("include/shared.h", "")
    project.write("k.cu", '#include "shared.h"\n__global__ void k() {}')
    project.define(
        """add_library(lib SHARED dump.c)
        target_include_directories(lib PUBLIC include)
        add_fatbin(k SOURCES k.cu ARCHITECTURES 90-real LINK_LIBRARIES lib)
        embed_fatbin(lib k)""",
        "C",
    ).build()
    assert read(project.file("k.fatbin")) in read(project.file("liblib.so"))


@pytest.mark.parametrize(
    "call, expected",
    [
        ("app k FROMAT SOURCE", "unknown keyword 'FROMAT'"),
        ("app k FORMAT C", "Choose from OBJECT, SOURCE, LLVM_IR"),
        ("app", "name at least one"),
        ("nothing k", "there is no such target"),
        ("app later", "'later' is neither an add_fatbin target nor"),
        ("app app", "'app' was not made by add_fatbin"),
        ("app gone.fatbin", "'gone.fatbin' does not exist"),
        ("app k k.ptx", "another fatbin named 'k'"),
        ("k k", "compiles nothing"),
    ],
)
def test_mistakes_stop_the_configure_step(project, call, expected):
    project.write("k.ptx", read(ptx()))
    project.define(f"{KERNEL}add_executable(app dump.c)\nembed_fatbin({call})", "C")
    assert expected in project.configure_error()

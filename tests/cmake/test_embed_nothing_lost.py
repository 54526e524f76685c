"""A program gets the image that each of its parts embedded, and all that a device library uses."""

import pytest

from support.project import GENERATORS, Project
from support.samples import packed, ptx
from support.tools import read, run

# Both give the architecture in the header of the first image, which is 44 bytes in.
READER = """#include "k.fatbin.h"
#ifdef SOLID
int FUNCTION(void) { return ((unsigned char*)k_fatbin_unpack(0, 0))[44]; }
#else
int FUNCTION(void) { return k_fatbin[44]; }
#endif
"""
DECLARES = """extern const unsigned char* const k_fatbin;
int main(void) { return k_fatbin[44]; }
"""


def test_libraries_of_separate_projects_keep_their_own_images(scratch):
    """The projects, their targets and their fatbins have the same names."""
    forms = {"object": "", "source": "FORMAT SOURCE", "solid": "SOLID"}
    archives = []
    for side, arch in (("a", 80), ("b", 90)):
        project = Project(scratch / side)
        project.write("read.c", READER)
        body = f'add_fatbin(k SOURCES "{ptx("80")}" ARCHITECTURES {arch}-real)\n'
        for form, keywords in forms.items():
            body += f"""add_library({form} STATIC read.c)
            target_compile_definitions({form} PRIVATE FUNCTION={side}_{form} {form.upper()})
            embed_fatbin({form} k {keywords})\n"""
            archives.append(project.file(f"lib{form}.a"))
        project.define(body, "C").build()

    for form in forms:
        main = f"""int a_{form}(void), b_{form}(void);
        int main(void) {{ return a_{form}() + b_{form}(); }}"""
        run("gcc", project.write("main.c", main), *archives, "-lzstd", "-o", "app")
        run("./app", status=80 + 90)
    linked = [project.write("main.c", DECLARES), project.file("libobject.a")]
    assert "undefined reference to `k_fatbin'" in run("gcc", *linked, status=1).stderr


def test_program_holds_each_image_once(project):
    project.write("read.c", READER)
    for folder, arch in (("a", 80), ("b", 90)):
        project.write(f"{folder}/k.fatbin", read(packed("k.fatbin", f"elf:{arch}")))
    project.write(
        "main.c",
        """#include "k.fatbin.h"
        int a(void), b(void);
        int main(void) { return k_fatbin[44] == 90 && a() == 80 && b() == 90 ? 7 : 1; }""",
    )
    project.define(
        """add_executable(app main.c)
        embed_fatbin(app b/k.fatbin)
        foreach(side a b)
          add_library(${side} STATIC read.c)
          target_compile_definitions(${side} PRIVATE FUNCTION=${side})
          embed_fatbin(${side} ${side}/k.fatbin)
        endforeach()
        target_link_libraries(app a b)""",
        "C",
    ).build()
    run(project.file("app"), status=7)
    for side in "ab":
        assert read(project.file("app")).count(read(project.source / side / "k.fatbin")) == 1


@pytest.mark.parametrize("generator", GENERATORS)
def test_device_libraries_that_are_linked_later_are_embedded(scratch, generator):
    project = Project(scratch, generator)
    project.write("main.c", "int main(void) { return 0; }")
    names = ("top", "beside", "low", "lowest")
    for name in names:
        project.write(f"{name}.ptx", read(ptx()).replace(b"which", name.encode()))
    project.write(
        "app/CMakeLists.txt",
        """add_fatbin(top SOURCES ../top.ptx RELOCATABLE LINK_LIBRARIES beside)
        add_executable(app ../main.c)
        embed_fatbin(app top)
        add_fatbin(beside SOURCES ../beside.ptx RELOCATABLE)""",
    )
    project.define(
        """set(FATBIN_ARCHITECTURES 90-real)
        add_subdirectory(app)
        add_fatbin(low SOURCES low.ptx RELOCATABLE LINK_LIBRARIES lowest)
        add_fatbin(lowest SOURCES lowest.ptx RELOCATABLE)
        target_link_libraries(top INTERFACE low)
        embed_fatbin(app lowest FORMAT SOURCE)""",
        "C",
    ).build("--target", "app")
    for name, folder in zip(names, ("app", "app", ".", "."), strict=True):
        image = read(project.file(f"{name}.fatbin", folder))
        assert read(project.file("app", "app")).count(image) == 1


def test_device_library_behind_an_expression_is_refused(project):
    project.define(
        f"""set(FATBIN_ARCHITECTURES 90-real)
        add_fatbin(low SOURCES "{ptx()}" RELOCATABLE)
        add_fatbin(top SOURCES "{ptx()}" RELOCATABLE LINK_LIBRARIES $<$<CONFIG:Debug>:low>)
        add_library(lacks STATIC)
        embed_fatbin(lacks top)
        add_library(has STATIC)
        embed_fatbin(has top low)""",
        "C",
    )
    messages = project.configure_error()
    assert "embed_fatbin(lacks): the device library 'low' cannot be embedded" in messages
    project.edit("CMakeLists.txt", "lacks top", "lacks low top")
    project.configure()


def test_imported_device_libraries_of_another_folder_are_embedded(scratch):
    library = Project(scratch / "library")
    library.write("low.ptx", read(ptx()).replace(b"which", b"low"))
    library.define(
        f"""set(FATBIN_ARCHITECTURES 90-real)
        add_fatbin(low SOURCES low.ptx RELOCATABLE)
        add_fatbin(top SOURCES "{ptx()}" RELOCATABLE LINK_LIBRARIES low)
        export(TARGETS top low NAMESPACE other:: FILE other.cmake)"""
    ).build()
    project = Project(scratch / "user")
    project.write(
        "inner/CMakeLists.txt",
        f'include("{library.binary}/other.cmake")\nembed_fatbin(holder other::top)',
    )
    project.define("add_library(holder STATIC)\nadd_subdirectory(inner)", "C").build()
    assert read(library.file("low.fatbin")) in read(project.file("libholder.a"))

import pytest

from support.project import Project, count
from support.samples import packed
from support.tools import DATA, read, run


def test_example_compiles_its_headers_with_nvrtc(project):
    project.copy_example("nvrtc_headers").build()
    (project.source / "include").rename(project.source / "gone")
    result = run(project.file("nvrtc_headers"), status=77, env={"CUDA_VISIBLE_DEVICES": ""})
    assert "compiled bytes" in result.stdout


@pytest.mark.parametrize("generator", ["Ninja Multi-Config", "Unix Makefiles"])
def test_headers_may_be_generated_and_an_edit_compiles_no_host_code(scratch, generator):
    project = Project(scratch / "é x", generator)
    project.write("include/a b.h", "one")
    project.write("made.in", "two")
    project.write("include/later.h", "five")
    project.define(
        f"""add_custom_command(OUTPUT made.h DEPENDS made.in VERBATIM
          COMMAND ${{CMAKE_COMMAND}} -E copy ${{CMAKE_SOURCE_DIR}}/made.in made.h)
        file(GENERATE OUTPUT $<CONFIG>/config.h CONTENT "$<CONFIG>")
        add_executable(app "{DATA}/header_client.c")
        embed_fatbin(app NAME k
          BASE_DIRS include ${{CMAKE_BINARY_DIR}} ${{CMAKE_BINARY_DIR}}/$<CONFIG>
          HEADERS "include/a b.h" made.h ${{CMAKE_BINARY_DIR}}/$<CONFIG>/config.h)""",
        "C",
    ).configure("-DCMAKE_BUILD_TYPE=Debug")
    project.build()
    assert run(project.file("app")).stdout == "a b.h=one|made.h=two|config.h=Debug|"
    assert project.actions() == []

    project.write("include/a b.h", "three")
    assert count(project.actions(), "Building") == 0
    project.write("made.in", "four")
    assert count(project.actions(), "Building") == 0
    assert run(project.file("app")).stdout == "a b.h=three|made.h=four|config.h=Debug|"
    project.edit("CMakeLists.txt", '"include/a b.h"', "include/later.h")
    assert count(project.actions(), "Building") == 0
    assert run(project.file("app")).stdout == "later.h=five|made.h=four|config.h=Debug|"
    assert not list(project.binary.rglob("*.hpp"))


def test_name_replaces_that_of_a_target_or_file(project):
    file = packed(project.write("1-odd.fatbin", ""), "elf:80")
    project.define(
        """add_fatbin(other SOURCES k.cu ARCHITECTURES 90 COMPILER nvrtc)
        foreach(app IN ITEMS app solid from_file)
          add_executable(${app} dump.c)
        endforeach()
        embed_fatbin(app other NAME k)
        embed_fatbin(app other)
        embed_fatbin(solid other NAME k)
        embed_fatbin(solid other NAME packed SOLID)
        embed_fatbin(from_file 1-odd.fatbin NAME k)""",
        "C",
    ).build()
    assert project.dumped() == read(project.file("other.fatbin"))
    assert project.dumped("from_file") == read(file)
    assert "packed_fatbin_unpack" in run("nm", project.file("solid")).stdout


def test_bad_calls_are_refused(project):
    for words, cause in [
        ("a.ptx NAME 1k", "NAME must be a C identifier, not '1k'"),
        ("a.ptx b.ptx NAME k", "it names one fatbin"),
        ("a.ptx BASE_DIRS .", "it belongs to HEADERS"),
        ("a.ptx NAME k HEADERS k.cu", "HEADERS needs a call of its own"),
        ("HEADERS k.cu", "HEADERS needs a NAME"),
        ("NAME k HEADERS", "HEADERS needs a value"),
        ("NAME k HEADERS k.cu SOLID", "SOLID cannot be used here"),
        ("NAME k HEADERS k.cu BASE_DIR x", "unknown keyword 'BASE_DIR'"),
        ("NAME k HEADERS gone.h", "'gone.h' does not exist"),
        ("NAME k HEADERS k.cu)\nembed_fatbin(app NAME k HEADERS dump.c", "named 'k' already"),
    ]:
        project.define(f"add_executable(app dump.c)\nembed_fatbin(app {words})", "C")
        assert cause in project.configure_error()

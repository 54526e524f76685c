"""What many embedded modules cost a build. bench/growth.py has the times."""

import json

import pytest

from support.project import GENERATORS, Project, count
from support.samples import packed, ptx
from support.tools import read, run


def many(project, number, keywords="", rest=""):
    """`app` embeds k, and then m1 to m<number>."""
    content = read(packed("sample.fatbin", "elf:90"))
    for name in ("k", *(f"m{n}" for n in range(1, number + 2))):
        project.write(f"{name}.fatbin", content)
    return project.define(
        f"""set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
        add_executable(app dump.c)
        embed_fatbin(app k.fatbin)
        foreach(n RANGE 1 {number})
          embed_fatbin(app m${{n}}.fatbin {keywords})
        endforeach()
        {rest}""",
        "C",
    )


@pytest.mark.parametrize(
    "generator, keywords",
    [(generator, "") for generator in GENERATORS] + [("Ninja", "FORMAT SOURCE")],
)
def test_one_more_module_rebuilds_nothing_else(scratch, generator, keywords):
    number = 9 if "Makefiles" in generator else 1
    project = many(Project(scratch, generator), number, keywords)
    project.build()
    project.edit("CMakeLists.txt", f"RANGE 1 {number}", f"RANGE 1 {number + 1}")
    actions = project.actions()
    others = [action for action in actions if f"m{number + 1}" not in action]
    assert len(others) == 1 and "Linking" in others[0]
    assert project.actions() == []


@pytest.mark.parametrize("generator", GENERATORS)
def test_one_more_solid_module_rebuilds_only_the_pack(scratch, generator):
    project = many(Project(scratch, generator), 1, "SOLID")
    project.build()
    project.edit("CMakeLists.txt", "RANGE 1 1", "RANGE 1 2")
    unpacker, link, pack = project.actions()
    assert "solid1.unpack.c" in unpacker and "Linking" in link and pack == "solid1: embedding"
    assert project.actions() == []


def test_commands_do_not_grow_with_the_modules(project):
    many(project, 30, "SOLID").configure()
    commands = json.loads(read(project.binary / "compile_commands.json"))
    assert [entry["command"].count(" -I") for entry in commands if "dump.c" in entry["file"]] == [1]
    link = run("ninja", "-C", project.binary, "-t", "commands", "-s", "app").stdout
    assert link.count("decoder.o") == 1 and "zstd" not in link
    everything = run("ninja", "-C", project.binary, "-t", "commands", "app").stdout
    project.edit("CMakeLists.txt", "RANGE 1 30", "RANGE 1 31")
    project.configure()
    assert run("ninja", "-C", project.binary, "-t", "commands", "app").stdout == everything


@pytest.mark.parametrize("generator", ["Ninja", "Ninja Multi-Config"])
def test_host_code_does_not_wait_for_kernels(scratch, generator):
    project = Project(scratch, generator)
    project.write("k.ptx", "This does not assemble.")
    project.write("other.c", "int other;")
    project.define(
        """add_fatbin(k SOURCES k.ptx ARCHITECTURES 90-real)
        add_library(lib STATIC other.c)
        embed_fatbin(lib k FORMAT SOURCE)
        add_executable(app dump.c)
        embed_fatbin(app k)
        target_link_libraries(app lib)""",
        "C",
    )
    project.build("--", "-k0", status="failure")
    assert {path.name for path in project.binary.rglob("*.c.o")} == {"dump.c.o", "other.c.o"}

    project.write("k.ptx", read(ptx()))
    project.build("--target", "app")
    assert project.dumped() == read(project.file("k.fatbin"))
    next(project.binary.rglob("k.fatbin.o")).unlink()
    assert count(project.actions("--target", "app"), "embedding") == 1


def test_make_visits_few_targets_and_meets_no_cycle(scratch):
    """`last` needs a program that embeds another of the fatbins of `app`."""
    project = many(
        Project(scratch, "Unix Makefiles"),
        20,
        rest="""add_executable(maker dump.c)
        embed_fatbin(maker k.fatbin m20.fatbin)
        add_custom_command(OUTPUT made.fatbin COMMAND maker made.fatbin)
        add_fatbin(last SOURCES ${CMAKE_BINARY_DIR}/made.fatbin COMPRESS none)
        embed_fatbin(app last)""",
    )
    project.build()
    assert read(project.file("last.fatbin")) in read(project.file("app"))
    assert project.build().count("Built target") < 15

    edited = read(packed("edited.fatbin", "elf:80"))
    project.write("m15.fatbin", edited)
    assert count(project.actions(), "embedding") == 1
    assert edited in read(project.file("app"))


def test_header_goes_with_its_embedding(project):
    many(project, 1).build()
    project.edit("CMakeLists.txt", "embed_fatbin(app k.fatbin)", "")
    assert "k.fatbin.h: No such file" in project.build_error()

import json

import pytest

from support.project import GENERATORS, Project
from support.tools import program, read, run

SOURCE = """#include "own.h"
static_assert(OWN == 1 && LINKED == 2 && FOR_SOURCE == 3 && sizeof(TEXT) == 4, "");
static_assert(__cplusplus >= 202002L && LETTER == ',', "");
__global__ void k(int* out) { out[threadIdx.x] = OWN; }
"""


def editor_project(folder, generator, languages):
    project = Project(folder, generator)
    project.write("k.cu", SOURCE)
    project.write("my headers/own.h", "#define OWN 1\n")
    return project.define(
        """set(CMAKE_CUDA_STANDARD 20)
        add_library(used INTERFACE)
        target_compile_definitions(used INTERFACE $<$<COMPILE_LANGUAGE:CUDA>:LINKED=2>)
        set_source_files_properties(k.cu PROPERTIES COMPILE_DEFINITIONS FOR_SOURCE=3)
        add_fatbin(k SOURCES k.cu ARCHITECTURES 90-virtual LINK_LIBRARIES used
          INCLUDE_DIRECTORIES "my headers" COMPILE_DEFINITIONS [[TEXT="a b"]] [[LETTER=',']])""",
        languages,
    )


@pytest.mark.parametrize(
    "generator, languages", list(zip(GENERATORS, ["CXX", "C", "CXX"], strict=True))
)
def test_clangd_takes_the_kernels(scratch, generator, languages):
    project = editor_project(scratch, generator, languages)
    project.configure("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    commands = json.loads(read(project.binary / "compile_commands.json"))
    assert {command["file"] for command in commands} == {str(project.source / "k.cu")}

    def check(**options):
        words = [f"--check={project.source}/k.cu", f"--compile-commands-dir={project.binary}"]
        return run(program("clangd-22"), *words, "--tweaks=", **options).output

    assert "All checks completed, 0 errors" in check()
    project.edit("my headers/own.h", "OWN 1", "OWN 2")
    assert "static assertion failed" in check(status="failure")


def test_entries_for_editors_are_never_built_or_installed(scratch):
    project = editor_project(scratch, "Ninja", "CXX")
    project.configure("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    assert [action.split(":")[0] for action in project.actions()] == ["k", "k"]


def test_deferred_call(project):
    project.define("cmake_language(DEFER CALL add_fatbin k SOURCES k.cu ARCHITECTURES 90)", "C")
    project.configure("-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    assert b"k.cu" in read(project.binary / "compile_commands.json")

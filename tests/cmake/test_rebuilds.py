import pytest

from support.container import entries, only, slots
from support.project import DUMP, GENERATORS, Project, count
from support.tools import read

MARKED = '#include "outer.h"\nextern "C" __global__ void k(int* out) { *out = MARK + EXTRA; }\n'


def marked_project(scratch, generator):
    project = Project(scratch, generator)
    project.write("k.cu", MARKED)
    project.write("outer.h", '#include "nested dir/inner é.h"\n')
    project.write("nested dir/inner é.h", "#define MARK 1000\n")
    return project.define(
        """add_fatbin(k SOURCES k.cu ARCHITECTURES 80-real 90
          COMPILE_DEFINITIONS EXTRA=1 COMPRESS none)
        add_executable(app dump.c)
        embed_fatbin(app k)""",
        "C",
    )


@pytest.mark.parametrize("generator", GENERATORS)
def test_edits_rebuild_what_they_touch(scratch, generator):
    project = marked_project(scratch, generator)
    project.build()
    assert b"1001" in only(project.dumped(), "ptx 90").payload
    assert project.actions() == []
    project.configure()
    assert project.actions() == []

    project.write("nested dir/inner é.h", "#define MARK 2000\n")
    actions = project.actions()
    assert count(actions, "compiling") == 2 and count(actions, "Building") == 0
    assert b"2001" in only(project.dumped(), "ptx 90").payload

    project.edit("CMakeLists.txt", "EXTRA=1", "EXTRA=2")
    assert count(project.actions(), "Building") == 0
    assert b"2002" in only(project.dumped(), "ptx 90").payload

    project.edit("CMakeLists.txt", "COMPRESS none", "COMPRESS speed")
    assert count(project.actions(), "assembling") == 0
    assert {entry.codec for entry in entries(project.dumped())} == {"lz4"}

    project.edit("CMakeLists.txt", "COMPRESS speed", "PTXAS_OPTIONS -O1")
    actions = project.actions()
    assert count(actions, "compiling") == 0 and count(actions, "assembling") == 2
    assert only(project.dumped(), "ptx 90").options == "-O1"
    assert project.actions() == []


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_build_recovers_from_an_error_and_a_removed_header(scratch, generator):
    project = marked_project(scratch, generator)
    project.build()
    project.write("nested dir/inner é.h", "#error broken\n")
    assert "broken" in project.build_error()
    project.write("outer.h", "#define MARK 3000\n")
    (project.source / "nested dir/inner é.h").unlink()
    project.build()
    assert b"3001" in only(project.dumped(), "ptx 90").payload
    assert project.actions() == []


def test_configurations_do_not_share_files(scratch):
    project = marked_project(scratch, "Ninja Multi-Config")
    project.edit("CMakeLists.txt", "EXTRA=1", "EXTRA=$<IF:$<CONFIG:Debug>,1,2>")
    project.build("--config", "Debug")
    project.build("--config", "Release")
    assert b"1001" in read(project.binary / "Debug/app")
    assert b"1002" in only(project.binary / "Release/k.fatbin", "ptx 90").payload
    assert project.actions("--config", "Debug") == []


@pytest.mark.parametrize("generator", GENERATORS)
def test_shared_fatbin_builds_once(scratch, generator):
    project = Project(scratch, generator)
    project.write("kernels/CMakeLists.txt", "add_fatbin(k SOURCES ../k.cu ARCHITECTURES 90)")
    project.write("other/dump.c", DUMP)
    project.write("other/CMakeLists.txt", "add_executable(app dump.c)\nembed_fatbin(app k)")
    project.write("third/CMakeLists.txt", "add_executable(third ../dump.c)")
    project.define(
        """add_subdirectory(kernels)
        add_subdirectory(other)
        add_subdirectory(third)
        add_executable(second dump.c)
        embed_fatbin(second k)
        embed_fatbin(third k)""",
        "C",
    )
    actions = project.actions()
    assert [count(actions, word) for word in ("compiling", "packing", "embedding")] == [1, 1, 1]
    for program, folder in (("app", "other"), ("second", "."), ("third", "third")):
        assert project.dumped(program, folder) == read(project.file("k.fatbin", "kernels"))
    assert project.actions() == []


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_changing_architectures_compiles_only_what_it_must(scratch, generator):
    project = Project(scratch, generator)
    project.write("list.h", "__device__ int list[] = {__CUDA_ARCH_LIST__};\n")
    project.write("reader.cu", '#include "list.h"\n')
    project.define(
        """add_fatbin(k SOURCES k.cu ARCHITECTURES ${ARCHS})
        add_fatbin(reader SOURCES reader.cu ARCHITECTURES ${ARCHS})"""
    )

    def compiled_for(architectures):
        project.configure(f"-DARCHS={architectures}")
        return [action for action in project.actions() if "compiling" in action]

    def list_in_reader():
        text = only(project.file("reader.fatbin"), "ptx 80").payload
        return int(text.split(b"list[")[1].split(b"]")[0]) // 4

    compiled_for("80")
    assert compiled_for("80;90") == [
        "k: compiling k.cu for compute_90",
        "reader: compiling reader.cu for compute_80",
        "reader: compiling reader.cu for compute_90",
    ]
    assert list_in_reader() == 2
    assert compiled_for("80") == ["reader: compiling reader.cu for compute_80"]
    assert list_in_reader() == 1
    assert slots(project.file("k.fatbin")) == ["cubin 80", "ptx 80"]


def test_edit_that_keeps_the_ptx_stops_there(scratch):
    project = marked_project(scratch, "Ninja")
    project.build()
    project.write("k.cu", "// A comment.\n" + MARKED)
    assert project.actions() == [f"k: compiling k.cu for compute_{arch}" for arch in (80, 90)]
    assert project.actions() == []


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
def test_headers_with_odd_paths_are_tracked(scratch, generator, compiler):
    project = Project(scratch, generator)
    headers = [f"a{sign}b/h.h" for sign in "&'$*|#:=%"]
    project.write("k.cu", "".join(f'#include "{header}"\n' for header in headers))
    for header in headers:
        project.write(header, "")
    body = f"add_fatbin(k SOURCES k.cu COMPILER {compiler} ARCHITECTURES 90-virtual)"
    project.define(body).build()
    assert project.actions() == []
    project.write("a$b/h.h", "__global__ void added() {}")
    project.build()
    assert b"added" in only(project.file("k.fatbin"), "ptx 90").payload
    assert project.actions() == []

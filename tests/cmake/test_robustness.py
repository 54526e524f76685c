"""Awkward paths and text, reproducibility, and interrupted builds."""

import contextlib
import os
import signal
import subprocess
import time

import pytest

from support.container import only, slots
from support.front_ends import ROOTS, llvm, tileiras
from support.linking import SOURCES
from support.project import GENERATORS, Project
from support.samples import ptx
from support.tools import DATA, fatbin, read, write

EVERY_STAGE = """set(FATBIN_ARCHITECTURES 90)
add_fatbin(lib SOURCES "a, é/own é,.cu" RELOCATABLE INCLUDE_DIRECTORIES "a, é/i, é")
add_fatbin(k SOURCES k.cu "a, é/roots, é.ll" LINK_LIBRARIES lib NO_PTX OUTPUT "o, é/k, é.fatbin")
add_fatbin(lto SOURCES k.cu "a, é/own é,.cu" LTO INCLUDE_DIRECTORIES "a, é/i, é")
add_fatbin(rtc SOURCES "a, é/own é,.cu" COMPILER nvrtc LINEINFO INCLUDE_DIRECTORIES "a, é/i, é")
add_fatbin(text SOURCES "a, é/k, é.ptx")
add_fatbin(tile SOURCES "a, é/t, é.tilebc")
add_executable(app dump.c)
embed_fatbin(app k lto)
embed_fatbin(app rtc FORMAT SOURCE)
embed_fatbin(app text SOLID)"""
FATBINS = ["lib", "lto", "rtc", "text", "tile"]


def every_stage(project):
    project.write("a, é/own é,.cu", '#include "h, é.h"\n' + SOURCES["own.cu"])
    project.write("a, é/i, é/h, é.h", "")
    project.write("a, é/roots, é.ll", ROOTS)
    project.write("a, é/k, é.ptx", read(ptx()))
    project.write("a, é/t, é.tilebc", read(DATA / "tileir/empty.tilebc"))
    project.define(EVERY_STAGE, "C").configure(llvm(19), tileiras())
    project.build()
    return project


@pytest.mark.parametrize("generator", GENERATORS)
def test_paths_with_spaces_commas_and_accents(scratch, generator):
    project = every_stage(Project(scratch / "my wörk, (new)", generator))
    assert project.dumped() == read(project.binary / "o, é/k, é.fatbin")
    fatbin("check", project.binary / "o, é/k, é.fatbin", "--kernel=own,which,roots")
    assert project.actions() == []
    project.write("a, é/i, é/h, é.h", "// edited")
    assert sum("compiling own" in action for action in project.actions()) == 3


def test_two_build_folders_give_the_same_files(scratch):
    first = every_stage(Project(scratch))
    second = Project(scratch)
    second.binary = scratch / "elsewhere/deeper"
    every_stage(second)
    for name in [f"{name}.fatbin" for name in FATBINS] + ["o, é/k, é.fatbin", "app"]:
        assert read(first.binary / name) == read(second.binary / name), name


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
def test_users_text_stays_text(scratch, generator, compiler):
    project = Project(scratch, generator)
    text = "a,b 'c' $(touch run) `touch run` $HOME & | > \\\\ \\\"q\\\" ; end"
    project.write("$dir/h.h", "")
    project.write("k.cu", '#include "h.h"\n__device__ char text[] = TEXT;')
    escaped = text.replace(";", "\\;")
    project.define(
        f"""add_fatbin(k SOURCES k.cu COMPILER {compiler} ARCHITECTURES 90-real
          INCLUDE_DIRECTORIES [[$dir]] COMPILE_DEFINITIONS [[TEXT="{escaped}"]]
          FATBIN_OPTIONS [[--ident={escaped}]])"""
    ).build()
    entry = only(project.file("k.fatbin"), "cubin 90")
    assert text.replace("\\\\", "\\").replace('\\"', '"').encode() in entry.payload
    assert entry.identifier == text
    assert not list(scratch.rglob("run"))


def test_text_that_cannot_stay_text_is_refused(project):
    project.write("a$(touch run).cu", "")
    project.define("add_fatbin(k SOURCES [[a$(touch run).cu]])")
    assert "nvcc lets a shell interpret the $" in project.configure_error()
    project.define('add_fatbin(k SOURCES k.cu COMPILE_DEFINITIONS "A=1\\n2")')
    assert "COMPILE_DEFINITIONS holds a line break" in project.configure_error()
    project.define('add_fatbin("k;x" SOURCES k.cu)')
    assert "is not a name" in project.configure_error()
    project.define(
        "add_fatbin(k SOURCES k.cu ARCHITECTURES 90 COMPILE_OPTIONS [[-DA=`touch run`]])"
    )
    project.configure()
    assert "use COMPILE_DEFINITIONS" in project.build_error()
    assert not list(project.binary.rglob("run"))


def test_hundreds_of_images_fit_no_command_line(project):
    folder = "/".join(["a long folder name " * 10 + "x"] * 3)
    for index in range(300):
        kernel = f".visible .entry k{index}() {{ ret; }}"
        project.write(
            f"{folder}/{index}.ptx", f".version 8.0\n.target sm_80\n.address_size 64\n{kernel}"
        )
    project.define(
        """file(GLOB_RECURSE sources *.ptx)
        add_fatbin(k SOURCES ${sources} ARCHITECTURES 90-real)"""
    )
    commands = project.build("--verbose").splitlines()
    assert max(map(len, commands)) < 2000
    fatbin("check", project.file("k.fatbin"), "--kernel=k0,k150,k299")


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_build_recovers_from_a_kill(scratch, generator):
    project = Project(scratch, generator)
    # Once told to, it leaves half a result and waits for the kill.
    launcher = write(
        "launcher",
        f"""#!/bin/sh
        [ -e {scratch}/hang ] || exec "$@"
        for last; do :; done; echo .version > "$last"; touch {scratch}/hanging; sleep 60""",
    )
    launcher.chmod(0o755)
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 90 COMPRESS none)")
    project.configure(f"-DCMAKE_CUDA_COMPILER_LAUNCHER={launcher}")
    project.build()
    old = read(project.file("k.fatbin"))

    project.edit("k.cu", "= __CUDA_ARCH__", "= 4242")
    write("hang", "")
    build = subprocess.Popen(["cmake", "--build", project.binary], start_new_session=True)
    while not os.path.exists("hanging"):
        assert build.poll() is None
        time.sleep(0.02)
    # Ninja gives each command a process group, so the whole session is killed.
    for process in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(ProcessLookupError):
            if os.getsid(int(process)) == build.pid:
                os.kill(int(process), signal.SIGKILL)
    build.wait()
    assert read(project.file("k.fatbin")) == old

    os.remove("hang")
    project.build()
    assert slots(project.file("k.fatbin")) == ["cubin 90", "ptx 90"]
    assert b"4242" in only(project.file("k.fatbin"), "ptx 90").payload


def test_thousands_of_definitions(project):
    project.write("k.cu", "static_assert(A_RATHER_LONG_NAME_6000 == 6000);")
    project.define(
        """foreach(n RANGE 6000)
          list(APPEND definitions A_RATHER_LONG_NAME_${n}=${n})
        endforeach()
        add_fatbin(k SOURCES k.cu ARCHITECTURES 90-virtual COMPILE_DEFINITIONS ${definitions})"""
    )
    assert "move the definitions to a header" in project.build_error()
    project.edit("CMakeLists.txt", "k.cu", "k.cu COMPILER nvrtc")
    project.build()
    assert slots(project.file("k.fatbin")) == ["ptx 90"]

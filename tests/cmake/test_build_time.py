import json
import re
import shutil
import socket

import pytest

from support.container import only, slots
from support.project import count
from support.tools import DATA, program, read, run, write


def test_ptx_architecture_runs_the_front_end_once(project):
    body = "add_fatbin(k SOURCES k.cu PTX_ARCHITECTURE 80 ARCHITECTURES 80-real 86 90 90a-real)"
    actions = project.define(body).actions()
    assert [action for action in actions if "compiling" in action] == [
        "k: compiling k.cu for compute_80",
        "k: compiling k.cu for compute_90a",
    ]
    file = project.file("k.fatbin")
    assert slots(file) == ["cubin 80", "cubin 86", "ptx 80", "cubin 90", "cubin 90a"]
    assert b"800;" in only(file, "ptx 80").payload


@pytest.fixture(params=["ccache", "sccache"])
def cache(request, scratch):
    """The launcher, its environment, and a function that counts its hits."""
    launcher = program(request.param)
    env = {"CCACHE_DIR": scratch / "cache", "SCCACHE_DIR": scratch / "cache"}
    env |= {"SCCACHE_SERVER_PORT": free_port(), "SCCACHE_IDLE_TIMEOUT": 60}

    def hits():
        if request.param == "ccache":
            statistics = run(launcher, "--print-stats", env=env).stdout
            return sum(map(int, re.findall(r"^\w+_cache_hit\t(\d+)", statistics, re.MULTILINE)))
        statistics = run(launcher, "--show-stats", "--stats-format=json", env=env).stdout
        return sum(json.loads(statistics)["stats"]["cache_hits"]["counts"].values())

    if request.param == "sccache":
        run(launcher, "--start-server", env=env)
    yield launcher, env, hits
    if request.param == "sccache":
        run(launcher, "--stop-server", env=env)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def test_compiler_caches_hit_and_are_never_stale(project, cache):
    launcher, project.env, hits = cache
    project.write(
        "k.cu", '#include "mark.h"\n__global__ void k(int* out) { *out = MARK + __CUDA_ARCH__; }'
    )
    project.write("mark.h", "#define MARK 1000\n")
    project.write("client.c", read(DATA / "unpack_client.c"))
    project.define(
        """add_fatbin(k SOURCES k.cu ARCHITECTURES 80-real 90)
        add_executable(app dump.c)
        embed_fatbin(app k)
        add_executable(source dump.c)
        embed_fatbin(source k FORMAT SOURCE)
        add_executable(solid client.c)
        target_link_libraries(solid pthread)
        target_compile_options(solid PRIVATE -include k.fatbin.h)
        embed_fatbin(solid k SOLID FORMAT SOURCE)""",
        "C",
    )

    def build_afresh(*languages):
        shutil.rmtree(project.binary, ignore_errors=True)
        project.configure(*(f"-DCMAKE_{name}_COMPILER_LAUNCHER={launcher}" for name in languages))
        project.build()

    def marks():
        run(project.file("solid"), 0, "solid.fatbin")
        files = [project.dumped(), project.dumped("source"), "solid.fatbin"]
        return {re.search(rb", (\d900);", only(file, "ptx 90").payload)[1] for file in files}

    build_afresh("C", "CUDA")
    before = hits()
    build_afresh("CUDA")
    # Debian 12's sccache is too old to know ptxas.
    assert hits() >= before + (2 if "sccache" in str(launcher) else 4) and marks() == {b"1900"}

    # The headers are known after a hit, too.
    project.write("mark.h", "#define MARK 2000\n")
    project.build()
    assert marks() == {b"2900"} and project.actions() == []
    build_afresh("C", "CUDA")
    assert marks() == {b"2900"}


def test_toolkit_is_probed_once(project, scratch):
    nvcc = write(
        "toolkit/bin/nvcc",
        f'#!/bin/sh\necho "$@" >> {scratch}/calls\nexec {program("nvcc")} "$@"\n',
    )
    nvcc.chmod(0o755)
    project.define("foreach(n RANGE 20)\nadd_fatbin(k${n} SOURCES k.cu)\nendforeach()")
    for _ in range(2):
        project.configure(f"-DCUDAToolkit_ROOT={scratch}/toolkit")
    probes = [call.split()[0] for call in read("calls").splitlines()]
    assert probes == [b"--dryrun", b"--version", b"--help"]


def test_many_fatbins_have_a_no_op_build(project):
    project.write("k.ptx", ".version 8.0\n.target sm_80\n.address_size 64\n.entry k() { ret; }\n")
    body = "add_fatbin(k${n} SOURCES k.ptx ARCHITECTURES 80 86 89 90 100 120 NO_CUBIN)"
    project.define(f"foreach(n RANGE 1 500)\n{body}\nendforeach()")
    assert count(project.actions(), "packing") == 500
    assert project.actions() == []

"""What differs among the architectures of a fatbin, and KERNELS."""

import json
import re

import pytest

from support.container import slots
from support.project import GENERATORS, Project, count
from support.tools import fatbin, read, run

MARKED = """#ifndef MARK
#define MARK 1000
#endif
extern "C" __global__ void which(int* x) { x[0] = MARK; x[1] = __CUDA_ARCH__; }
"""


def images(file):
    return {
        (image["kind"], image["arch"]): image
        for image in json.loads(fatbin("list", "--json", file).stdout)
    }


def image(file, kind, arch):
    fatbin("extract", file, "-o", f"{file}.images")
    return read(f"{file}.images/{file.stem}.0.sm_{arch}.{kind}")


@pytest.mark.parametrize(
    "supported, asked, expected",
    [
        ("80 90a", "75 80-real 86 90-real 100", "80-real;86;90a-real"),
        ("86+", "80 86 90a 120-virtual", "86;90a;120-virtual"),
        ("8.6 90 90a", "80 89 90", "89;90-virtual;90a-real"),
        ("100f", "90 100 103 103a 120", "100f;103f;103a"),
        ("100f 100a", "100 103-real", "100a-real;100f;103f-real"),
        ("80+ 100f", "100", "100-virtual;100f-real"),
        ("90a", "80 100", ""),
    ],
)
def test_supported_architectures(project, supported, asked, expected):
    project.define(f"""set(CMAKE_CUDA_ARCHITECTURES {asked})
        fatbin_supported_architectures(left {supported})
        message(STATUS "left: <${{left}}>")
        add_fatbin(k SOURCES k.cu SUPPORTED_ARCHITECTURES {supported})
        get_target_property(built k FATBIN_ARCHITECTURES)
        message(STATUS "built: <${{built}}>")""")
    messages = project.configure(status=0 if expected else 1)
    assert f"left: <{expected}>" in messages.replace(";103a;103f", ";103f;103a")
    if expected:
        built = set(messages.split("built: <")[1].split(">")[0].split(";"))
        assert built == {arch.split("-")[0] for arch in expected.split(";")}
    else:
        assert "nothing is left to build" in messages and "fatbin_supported_arch" in messages


def test_additions_give_what_nvcc_gives_for_that_architecture_alone(project):
    project.write("k.cu", MARKED)
    project.define("""add_fatbin(k SOURCES k.cu ARCHITECTURES 80 90 SUPPORTED_ARCHITECTURES 80 90a
            INCLUDE_FILE k.inc)
        fatbin_for_architectures(k 90a COMPILE_DEFINITIONS MARK=1090 PTXAS_OPTIONS -O1)
        fatbin_for_architectures(k 86+ COMPILE_OPTIONS -maxrregcount=40 -lineinfo)""").build()
    file = project.file("k.fatbin")
    assert slots(file) == ["cubin 80", "ptx 80", "cubin 90a", "ptx 90a"]
    assert b", 1000;" in image(file, "ptx", 80) and b", 1090;" in image(file, "ptx", "90a")
    assert b".loc" not in image(file, "ptx", 80) and b".loc" in image(file, "ptx", "90a")
    for_jit = {arch: images(file)["ptx", arch]["options"] or "" for arch in ("80", "90a")}
    assert (
        "-O1" in for_jit["90a"] and "maxrregcount" in for_jit["90a"] and not for_jit["80"].strip()
    )
    run("nvcc", "-fatbin", "-arch=sm_80", project.source / "k.cu", "-o", "plain.fatbin")
    assert image(file, "cubin", 80) == image(project.source.parent / "plain.fatbin", "cubin", 80)
    assert b"-O 1" in image(file, "cubin", "90a") and b"fatbinData" in read(
        project.binary / "k.inc"
    )


@pytest.mark.parametrize("generator", GENERATORS)
def test_sources_of_some_architectures(scratch, generator):
    project = Project(scratch, generator)
    project.write("k.cu", MARKED)
    project.write("hopper.cu", 'extern "C" __global__ void hopper(int* x) { *x = MARK; }')
    project.define("""add_fatbin(k SOURCES k.cu ARCHITECTURES 80 90a-real COMPILER nvrtc)
        fatbin_for_architectures(k 90 SOURCES hopper.cu COMPILE_DEFINITIONS MARK=1)
        add_fatbin(apart ARCHITECTURES 80 90 COMPILER nvrtc VARIANT MARK 1 2)
        fatbin_for_architectures(apart 80 SOURCES k.cu)
        fatbin_for_architectures(apart 90 100 SOURCES hopper.cu)""")
    assert "Warning" not in project.configure()
    assert count(project.actions(), "linking") == 1 and project.actions() == []
    file = project.file("k.fatbin")
    assert slots(file) == ["cubin 80", "ptx 80", "cubin 90a"]
    assert b"hopper" in image(file, "cubin", "90a") and b"which" in image(file, "cubin", "90a")
    assert b"hopper" not in image(file, "cubin", 80) and not images(file)["ptx", "80"]["options"]
    apart = project.file("apart.variants/apart-2.fatbin")
    assert b"which" in image(apart, "ptx", 80) and b"which" not in image(apart, "ptx", 90)

    project.edit("CMakeLists.txt", "MARK=1", "MARK=2")
    assert count(project.actions(), "_80") == 0 and project.actions() == []


def test_additions_under_lto_and_in_a_library(project):
    project.write("k.cu", '__device__ int f();\nextern "C" __global__ void k(int* x) { *x = f(); }')
    project.write("f.cu", "__device__ int f() { return MARK; }")
    project.define("""set(FATBIN_ARCHITECTURES 80 90)
        add_fatbin(f SOURCES f.cu COMPILER nvrtc RELOCATABLE LTO)
        fatbin_for_architectures(f 80 COMPILE_DEFINITIONS MARK=1080)
        fatbin_for_architectures(f 90 COMPILE_DEFINITIONS MARK=1090)
        add_fatbin(k SOURCES k.cu COMPILER nvrtc LTO LINK_LIBRARIES f)
        fatbin_for_architectures(k 90 PTXAS_OPTIONS -O1)""").build()
    file = project.file("k.fatbin")
    assert b"1080;" in image(file, "ptx", 80) and b"1090;" in image(file, "ptx", 90)
    assert b"-O 1" in image(file, "cubin", 90) and b"-O 1" not in image(file, "cubin", 80)


def test_list_of_ptx_architectures(project):
    project.write("k.cu", MARKED)
    project.define("""add_fatbin(k SOURCES k.cu COMPILER nvrtc PTX_ARCHITECTURE 90 75
            ARCHITECTURES 80-real 86-real 89-real 90a-real 100)
        fatbin_for_architectures(k 89 COMPILE_DEFINITIONS MARK=1089)""")
    passes = [action.split()[4] for action in project.actions() if "compiling" in action]
    assert passes == ["compute_75", "compute_89", "compute_90", "compute_90a"]
    assert slots(project.file("k.fatbin")) == [
        *("cubin 80", "cubin 86", "cubin 90a", "cubin 100", "ptx 90", "cubin 89")
    ]
    listed = read(project.binary / "k.fatbin.dir/passes.txt").decode().split()
    assert sorted(listed) == ["k.75.ptx", "k.89.ptx", "k.90.ptx", "k.90a.ptx"]


def test_addition_reaches_its_gpus_and_no_others(project):
    project.write("k.cu", MARKED)
    project.define("""add_fatbin(k SOURCES k.cu COMPILER nvrtc PTX_ARCHITECTURE 80
            ARCHITECTURES 80 86 90 100f-virtual 103f-virtual 120-virtual
            COMPILE_DEFINITIONS MARK=1001)
        fatbin_for_architectures(k 86 100f COMPILE_DEFINITIONS MARK=1002)
        fatbin_for_architectures(k 103 COMPILE_DEFINITIONS MARK=1003)""")
    assert "warning" not in project.build()
    marks = {"80": 1001, "86": 1002, "90": 1001, "100f": 1002, "103f": 1003, "120": 1001}
    for arch, mark in marks.items():
        assert f", {mark};".encode() in image(project.file("k.fatbin"), "ptx", arch), arch


def test_merge_waits_for_the_fatbins_of_the_project(scratch):
    project = Project(scratch, "Unix Makefiles")
    project.write("sub/CMakeLists.txt", "add_fatbin(old SOURCES ../k.cu ARCHITECTURES 80-real)")
    project.write("old/README", "A folder with the name of a target")
    project.define("""add_subdirectory(sub EXCLUDE_FROM_ALL)
        add_fatbin(k SOURCES old ${PROJECT_BINARY_DIR}/new.fatbin)
        add_fatbin(new SOURCES k.cu COMPILER nvrtc ARCHITECTURES 90-real)""")
    assert count(project.actions(), "compiling") == 2 and project.actions() == []
    assert slots(project.file("k.fatbin")) == ["cubin 80", "cubin 90"]


def test_mistakes(project):
    project.write("a.cubin", "")
    project.write("sub/CMakeLists.txt", "fatbin_for_architectures(k 90)")
    k = "add_fatbin(k SOURCES k.cu ARCHITECTURES 80 90"
    for body, message in [
        ("fatbin_for_architectures(k 90)", "Call add_fatbin first"),
        (f"{k})\nadd_subdirectory(sub)", "in the folder that has the add_fatbin"),
        (f"{k})\nfatbin_for_architectures(k SOURCES k.cu)", "name at least one architecture"),
        (f"{k})\nfatbin_for_architectures(k 90-real)", "'90-real' does not name architectures"),
        (f"{k})\nfatbin_for_architectures(k 90 DEFINITIONS A)", "unknown keyword 'DEFINITIONS'"),
        (f"{k})\nfatbin_for_architectures(k 90 COMPILE_OPTIONS -arch=sm_80)", "'-arch' cannot"),
        (
            "add_fatbin(k ARCHITECTURES 80 90)\nfatbin_for_architectures(k 90 SOURCES k.cu)",
            "no source for 80",
        ),
        (
            "add_fatbin(k ARCHITECTURES 90)\nfatbin_for_architectures(k 90 SOURCES a.cubin)",
            "neither finished images",
        ),
        (f"{k} PTX_ARCHITECTURE 86 90)", "PTX for 86 or 90 cannot be assembled for 80"),
        (f"{k} SUPPORTED_ARCHITECTURES)", "needs a value"),
        (f'{k} SUPPORTED_ARCHITECTURES "")', "needs a value"),
        (f"{k})\nfatbin_for_architectures(k 90 COMPILE_DEFINITIONS A LTO)", "LTO is a keyword"),
        ("add_fatbin(k SOURCES a.cubin KERNELS f<int>)", "no source is CUDA C++"),
    ]:
        assert message in project.define(body).configure_error(), body
    project.define(f"{k})\nfatbin_for_architectures(k 90a 100a COMPILE_DEFINITIONS A)")
    assert "no effect for 90a, since the fatbin is built for 90" in project.configure()


def test_finished_fatbins_are_merged(project):
    project.write("k.cu", MARKED)
    project.write("other.cu", "__global__ void other() {}")
    project.define("""add_fatbin(old SOURCES k.cu COMPILER nvrtc ARCHITECTURES 80 86-real)
        add_fatbin(new SOURCES k.cu COMPILER nvrtc ARCHITECTURES 90a-real COMPRESS speed)
        add_fatbin(k SOURCES ${PROJECT_BINARY_DIR}/old.fatbin ${PROJECT_BINARY_DIR}/new.fatbin)""")
    assert "Warning" not in project.configure() and "warning" not in project.build()
    old, new, merged = (read(project.file(f"{name}.fatbin")) for name in ("old", "new", "k"))
    assert merged[16:] == old[16:] + new[16:] and project.actions() == []
    fatbin("check", project.file("k.fatbin"), "--gpu=80,89,90", "--kernel=which")

    project.edit("CMakeLists.txt", "add_fatbin(k ", "add_fatbin(k COMPRESS none ")
    project.build()
    assert read(project.file("k.fatbin")).count(b"\x7fELF") == 3
    project.edit("CMakeLists.txt", "new SOURCES k.cu", "new SOURCES other.cu")
    assert "have no kernel in common" in project.build_error()
    project.edit("CMakeLists.txt", "COMPRESS none", "LINEINFO")
    assert "LINEINFO cannot be used here" in project.build_error()
    project.edit(
        "CMakeLists.txt", "other.cu COMPILER nvrtc ARCHITECTURES 90a", "k.cu ARCHITECTURES 86"
    )
    assert "both have code for sm_86" in project.build_error()


TEMPLATES = """namespace demo {
struct Big { float values[9]; };
template <typename Type, int Size> __global__ void axpb(Type* x, Big b) { *x = b.values[Size]; }
template <typename Type> __device__ void helper(Type* x) { *x = 1; }
}
"""


@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
def test_kernels_are_instantiated(project, compiler):
    project.write("my kérnels.cu", ("\ufeff" + TEMPLATES.replace("\n", "\r\n")).encode())
    project.define(f"""add_fatbin(k SOURCES "my kérnels.cu" COMPILER {compiler} ARCHITECTURES 90
            KERNELS "demo::axpb<float, 4>" "demo::axpb<unsigned int, 1 + 1>")
        add_fatbin(v SOURCES "my kérnels.cu" COMPILER {compiler} ARCHITECTURES 90-real LTO
            VARIANT T double KERNELS "demo::axpb<T, 3>")""")
    assert "warning" not in project.build()
    kernels = ["--kernel=demo::axpb<float, 4>", "--kernel=demo::axpb<unsigned int, 2>"]
    fatbin("check", project.file("k.fatbin"), *kernels)
    assert image(project.file("k.fatbin"), "ptx", 90).count(b".entry") == 2
    fatbin("check", project.file("v.variants/v-double.fatbin"), "--kernel=demo::axpb<double, 3>")
    assert project.actions() == []

    project.edit("CMakeLists.txt", "axpb<float, 4>", "axpc<float, 4>")
    assert "axpc" in project.build_error()
    project.edit("CMakeLists.txt", "axpc<float, 4>", "helper<float>")
    assert re.search(r"error.*(__global__|a __device__ function call)", project.build_error())


@pytest.mark.parametrize("compiler", ["nvcc", "nvrtc"])
def test_kernels_of_some_architectures(project, compiler):
    project.write("hopper.cu", TEMPLATES)
    project.write("k.cu", "template <unsigned N> static __global__ void any(int* x) { *x = N; }")
    project.define(f"""add_fatbin(k SOURCES k.cu COMPILER {compiler} KERNELS any<1>
            ARCHITECTURES 80-real 90-real)
        fatbin_for_architectures(k 80 KERNELS any<80>)
        fatbin_for_architectures(k 90 SOURCES hopper.cu KERNELS demo::axpb<unsigned,2>)""").build()
    file = project.file("k.fatbin")
    fatbin("check", file, "--kernel=any<1>", "--kernel=any")
    for arch, kernel, other in (("80", "any<80>", "90"), ("90", "demo::axpb<unsigned,2>", "80")):
        for keep, status in ((arch, 0), (other, 1)):
            fatbin("repack", file, f"--keep={keep}", "-o", "one.fatbin")
            fatbin("check", "one.fatbin", f"--kernel={kernel}", status=status)

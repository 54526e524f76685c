"""add_fatbin with IMAGE, and embed_fatbin with DATA."""

import json
import random

import pytest

from support.project import GENERATORS, Project, count
from support.tools import ROOT, fatbin, read, run
from support.variants import CLIENT, embedded

RAYGEN = (ROOT / "examples/optix/raygen.cu").read_text()
NUMBERED = '#include "n.h"\nextern "C" __global__ void which(int* x) { *x = N; }\n'
# Writes the embedded bytes, and the one after them.
DUMP = """#include <stdio.h>
#include "k.fatbin.h"
int main(int argc, char** argv) {
  return fwrite(k_fatbin, k_fatbin_size + 1, 1, fopen(argv[argc - 1], "wb")) != 1;
}
"""
EMBED = "add_executable(app dump.c)\nembed_fatbin(app"


@pytest.mark.parametrize(
    "image, keywords, options",
    [
        ("ptx", "ARCHITECTURES 90", "-arch=compute_90"),
        ("ptx", "ARCHITECTURES 80 RELOCATABLE FAST_MATH", "-arch=sm_80 -rdc=true -use_fast_math"),
        ("cubin", "ARCHITECTURES 90a-real PTXAS_OPTIONS -O1", "-arch=sm_90a -Xptxas=-O1"),
        ("optix-ir", "", "-arch=compute_86"),
        ("optix-ir", "ARCHITECTURES 90 LINEINFO", "-arch=compute_90 -lineinfo"),
        ("optix-ir", "DEBUG", "-arch=compute_86 -G"),
    ],
)
def test_bytes_are_those_of_nvcc(project, monkeypatch, image, keywords, options):
    project.define(
        f"""set(CMAKE_CUDA_ARCHITECTURES 90 86-real)
        add_fatbin(k SOURCES k.cu IMAGE {image} {keywords})
        {EMBED} k)""",
        "C",
    ).build()
    file = project.file("k." + image.replace("-", ""))
    # OptiX IR depends on the folder in which the compiler runs.
    monkeypatch.chdir(project.binary / "k.fatbin.dir")
    run("nvcc", f"-{image}", *options.split(), project.source / "k.cu", "-o", "expected")
    assert read(file) == read("expected") == project.dumped()
    assert project.actions() == []


def test_bytes_are_those_of_nvrtc(project, monkeypatch):
    project.write("k.cu", RAYGEN)
    project.define("""add_fatbin(k SOURCES k.cu IMAGE optix-ir COMPILER nvrtc ARCHITECTURES 90)
        add_fatbin(p SOURCES k.cu IMAGE ptx COMPILER nvrtc ARCHITECTURES 90)""").build()
    monkeypatch.chdir(project.binary / "k.fatbin.dir")
    nvrtc = ["nvrtc", project.source / "k.cu", "--arch=compute_90", "-o"]
    fatbin(*nvrtc, "k.optixir", "--", "--optix-ir")
    fatbin(*nvrtc, "p.ptx")
    assert all(read(project.file(name)) == read(name) for name in ("k.optixir", "p.ptx"))
    assert b"\0" in read("k.optixir") and b"_optix_get_launch_index_x" in read("p.ptx")


@pytest.mark.parametrize("arch", [75, 90, 120])
def test_optix_calls_never_meet_ptxas(project, arch):
    project.write("k.cu", RAYGEN + "__device__ void f() { int unused; }")
    project.define(f"add_fatbin(k SOURCES k.cu IMAGE ptx ARCHITECTURES {arch})\n{EMBED} k)", "C")
    output = project.build()
    assert "never referenced" in output and "ptxas" not in output
    assert b"_optix_get_launch_index_x" in project.dumped()


@pytest.mark.parametrize("generator", GENERATORS)
def test_dependencies_usage_and_installation(scratch, generator):
    project = Project(scratch, generator)
    project.write("k.cu", NUMBERED)
    project.write("include/n.h", "#define N (BASE + 1)")
    project.define(
        f"""add_library(used INTERFACE)
        target_include_directories(used INTERFACE ${{PROJECT_SOURCE_DIR}}/include)
        add_fatbin(own SOURCES k.cu IMAGE ptx COMPILER nvrtc LINK_LIBRARIES used)
        fatbin_for_architectures(own 75 COMPILE_DEFINITIONS BASE=1000)
        install(TARGETS own FILE_SET fatbin DESTINATION share)
        {EMBED} own NAME k)""",
        "C",
    )
    # For the warning of CMake 4.5 that docs/troubleshooting.md describes.
    project.configure(*(["-Wno-error=author"] if "Makefiles" in generator else []))
    project.build()
    assert b"1001;" in project.dumped() and b".target sm_75" in project.dumped()
    project.write("include/n.h", "#define N (BASE + 2)")
    assert count(project.actions(), "dump.c") == 0 and b"1002;" in project.dumped()
    run("cmake", "--install", project.binary, "--config=Debug", "--prefix", scratch / "prefix")
    assert read(scratch / "prefix/share/own.ptx") == project.dumped()


def test_other_sources(project):
    project.write("f.cu", "__device__ int f() { return 1007; }")
    project.write("k.cu", '__device__ int f();\nextern "C" __global__ void k(int* x) { *x = f(); }')
    common = "COMPILER nvrtc ARCHITECTURES 90"
    project.define(f"""add_fatbin(linked SOURCES k.cu f.cu IMAGE cubin {common})
        add_fatbin(lto SOURCES k.cu f.cu IMAGE ptx LTO {common})
        add_fatbin(again SOURCES ${{PROJECT_BINARY_DIR}}/lto.ptx IMAGE cubin {common})""").build()
    assert b"1007;" in read(project.file("lto.ptx"))
    for name in ("linked.cubin", "again.cubin"):
        assert read(project.file(name)).startswith(b"\x7fELF")
        fatbin("check", project.file(name), "--gpu=90", "--kernel=k")


@pytest.mark.parametrize("image", ["ptx", "cubin", "optix-ir"])
def test_variants(project, image):
    project.write("k.cu", 'extern "C" __global__ void __raygen__a(T* x) { *x = TILE; }')
    project.define(
        f"""add_fatbin(k SOURCES k.cu COMPILER nvrtc IMAGE {image} ARCHITECTURES 75
          VARIANT T int VARIANT TILE 3 5)
        add_executable(app "{CLIENT}")
        embed_fatbin(app k)""",
        "C",
    ).build()
    listed = json.loads(read(project.file("k.variants/k.json")))["variants"]
    files = {tuple(one["values"]): read(project.file("k.variants") / one["file"]) for one in listed}
    assert listed[0]["file"] == f"k-int-3.{image.replace('-', '')}"
    assert embedded(project.file("app"), 90) == files and len(set(files.values())) == 2


def test_mistakes(project):
    for name in ("a.cubin", "b.cu", "a.ptx", "a.optixir", "a.txt"):
        project.write(name, "")
    k = "add_fatbin(k SOURCES k.cu"
    for body, message in [
        (f"{k} IMAGE fat)", "Choose from ptx, cubin, optix-ir"),
        (f"{k} IMAGE ptx ARCHITECTURES 80 90)", "not for 80, 90. Name only the lowest"),
        (f"{k} IMAGE cubin ARCHITECTURES all)", "or drop IMAGE"),
        (f"{k} IMAGE ptx)\nset_property(TARGET k PROPERTY CUDA_ARCHITECTURES 80 90)", "only the"),
        (f"{k} IMAGE cubin COMPRESS size)", "COMPRESS cannot be used here"),
        (f"{k} IMAGE ptx PTXAS_OPTIONS -O1)", "PTXAS_OPTIONS cannot be used here"),
        (f"{k} IMAGE ptx)\nfatbin_for_architectures(k 75 PTXAS_OPTIONS -O1)", "not assembled"),
        (f"{k} IMAGE cubin ARCHITECTURES 80-virtual)", "stands for PTX"),
        (f"{k} IMAGE optix-ir LTO)", "OptiX IR cannot be linked"),
        (f"{k} b.cu IMAGE optix-ir)", "OptiX IR cannot be linked"),
        (f"{k} IMAGE cubin)", "not for 75, 80"),
        ("add_fatbin(k SOURCES a.ptx IMAGE optix-ir)", "cannot make the IMAGE optix-ir"),
        ("add_fatbin(k SOURCES a.cubin IMAGE cubin)", "compiled already"),
        ("add_fatbin(k SOURCES a.optixir)", "embed_fatbin with DATA"),
        (f"{k} IMAGE ptx)\n{EMBED} k SOLID)", "'k' is a bare image"),
        (f"{EMBED} a.txt)", "'a.txt' is neither"),
        (f"{EMBED} a.txt)", "add DATA"),
        (f"{EMBED} a.txt DATA SOLID)", "SOLID cannot be used here"),
        (f"{EMBED} missing.txt DATA)", "'missing.txt' does not exist"),
    ]:
        assert message in project.define(body, "C").configure_error(), body
    idle = f"{k} IMAGE ptx COMPILE_OPTIONS -maxrregcount=24 NVLINK_OPTIONS -v)"
    warnings = project.define(idle, "C").configure()
    assert "'-maxrregcount' has no effect" in warnings and "nothing is linked" in warnings
    for content, cause in (("", "the file is empty"), ("text", "not a fatbin")):
        project.write("k.fatbin", content)
        project.define(f"{EMBED} k.fatbin)", "C").configure()
        error = project.build_error()
        assert f"k.fatbin: {cause}" in error and "use DATA" in error


@pytest.mark.parametrize("keywords", ["", "FORMAT SOURCE", "FORMAT LLVM_IR", "LARGE"])
def test_any_file_as_data(project, keywords):
    project.write("dump.c", DUMP)
    project.write("my dàta.bin", "")
    project.define(f'{EMBED} "my dàta.bin" DATA NAME k {keywords})', "C")
    looks_like_a_list = b'{"macros": ["A"], "variants": []}\r\n'
    for content in (b"", b"\xef\xbb\xbf45678", looks_like_a_list, random.Random(1).randbytes(999)):
        project.write("my dàta.bin", content)
        project.build()
        assert project.dumped() == content + b"\0"


def test_lto_fragments_as_data_stay_out_of_the_device_link(project):
    project.write("k.cu", "__device__ int twice(int x) { return 2 * x; }")
    project.write("own.cu", "__global__ void own() {}\nvoid launch() { own<<<1, 1>>>(); }")
    project.define(
        f"""set(CMAKE_CUDA_ARCHITECTURES 90)
        add_fatbin(k SOURCES k.cu RELOCATABLE LTO COMPILER nvrtc)
        {EMBED} k DATA)
        target_sources(app PRIVATE own.cu)
        set_property(TARGET app PROPERTY CUDA_SEPARABLE_COMPILATION ON)""",
        "C CUDA",
    )
    assert "LTO objects found" not in project.build()
    assert project.dumped() == read(project.file("k.fatbin"))
    project.edit("CMakeLists.txt", " DATA", "")
    assert "LTO objects found" in project.build(status=None)


def test_optix_example(project):
    project.copy_example("optix").build()
    said = run(project.file("optix"), status=77).stdout
    assert f"the {len(read(project.file('raygen.optixir')))} bytes of OptiX IR" in said

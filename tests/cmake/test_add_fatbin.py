import re

import pytest

from support.container import entries, only, slots
from support.samples import cubin, ptx
from support.tools import cuobjdump, dependency, nvcc, program, read, toolkit, write

TEMPLATED = """#include <cub/util_namespace.cuh>
CUB_NAMESPACE_BEGIN struct Tag {}; CUB_NAMESPACE_END
namespace { __global__ void hidden(int* out) { *out = 1; } }
void* keep() { return (void*)hidden; }
template <typename T> __global__ void tagged(T*) {}
template __global__ void tagged(cub::Tag*);
"""


def gencode(*architectures):
    return [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in architectures]


@pytest.mark.parametrize(
    "keywords, options",
    [
        ("", []),
        ("FAST_MATH", ["--use_fast_math"]),
        ("LINEINFO", ["-lineinfo"]),
        ("PTXAS_OPTIONS -O1", ["-Xptxas=-O1"]),
        (
            "COMPILE_OPTIONS $<1:-maxrregcount=32> -fmad=false -Xptxas -O2 -Werror all-warnings",
            ["-maxrregcount=32", "-fmad=false", "-Xptxas=-O2", "-Werror=all-warnings"],
        ),
    ],
)
def test_cubins_equal_those_of_nvcc(project, keywords, options):
    project.write("k.cu", 'extern "C" __global__ void f(float* x) { *x = sinf(*x) * x[1] + x[2]; }')
    project.define(f"add_fatbin(k SOURCES k.cu ARCHITECTURES 80-real 100f-real {keywords})").build()
    nvcc("-fatbin", *gencode(80, "100f"), *options, project.source / "k.cu", "-o", "theirs.fatbin")
    assert slots(project.file("k.fatbin")) == slots("theirs.fatbin")
    for ours, theirs in zip(
        entries(project.file("k.fatbin")), entries("theirs.fatbin"), strict=True
    ):
        assert ours.payload == theirs.payload


def test_kernels_have_one_name_in_every_image(project):
    source = project.write("k.cu", TEMPLATED)
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 80-real 90)").build()
    nvcc("-fatbin", *gencode(80, 90), "-gencode=arch=compute_90,code=compute_90", source)
    for slot in ("cubin 80", "cubin 90", "ptx 90"):
        assert only(project.file("k.fatbin"), slot) == only("k.fatbin", slot)
    assert b"SM_800_900" in only("k.fatbin", "cubin 80").payload


def test_internal_kernels_keep_their_name_without_an_external_definition(project):
    project.write("k.cu", "namespace { __attribute__((used)) __global__ void hidden() {} }")
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 80-real 90-real)").build()
    lines = cuobjdump("-symbols", project.file("k.fatbin")).splitlines()
    first, second = [line.split()[-1] for line in lines if "ENTRY" in line]
    assert first == second


@pytest.mark.parametrize(
    "keywords, expected",
    [
        ("ARCHITECTURES 90 80-real 86-virtual", ["cubin 80", "ptx 86", "cubin 90", "ptx 90"]),
        ("ARCHITECTURES 90a 100f-real", ["cubin 90a", "ptx 90a", "cubin 100f"]),
        ("ARCHITECTURES sm_80 compute_90 sm_80", ["cubin 80", "ptx 90"]),
        ('ARCHITECTURES "8.0 8.6+PTX;9.0a"', ["cubin 80", "cubin 86", "ptx 86", "cubin 90a"]),
        ("ARCHITECTURES 80 90 NO_PTX", ["cubin 80", "cubin 90"]),
        ("ARCHITECTURES 80-real 90 NO_CUBIN", ["ptx 90"]),
    ],
)
def test_architecture_spellings(project, keywords, expected):
    project.define(f"add_fatbin(k SOURCES k.cu COMPILER nvrtc {keywords})").build()
    assert slots(project.file("k.fatbin")) == expected


@pytest.mark.parametrize("spelling", ["all", "all-major"])
def test_all_means_what_it_means_to_nvcc(project, spelling):
    project.write("k.ptx", read(ptx("75")))
    project.define(f"add_fatbin(k SOURCES k.ptx ARCHITECTURES {spelling})").build()
    commands = nvcc("-fatbin", f"-arch={spelling}", "--dryrun", project.source / "k.cu").stderr
    ours = [slot.replace("cubin", "elf").split() for slot in slots(project.file("k.fatbin"))]
    assert all(f"kind={kind},sm={arch}," in commands for kind, arch in ours)
    assert len(ours) == commands.count("--image3")


def test_default_architectures(project):
    project.define(
        """add_fatbin(k SOURCES k.cu)
        get_target_property(chosen k FATBIN_ARCHITECTURES)
        message("chosen: ${chosen}.")"""
    )
    assert "chosen: 75;80;90;100;110;120." in project.configure()
    project.env["CUDAARCHS"] = "86"
    assert "chosen: 86." in project.configure()
    assert "chosen: 89." in project.configure("-DCMAKE_CUDA_ARCHITECTURES=89")
    assert "chosen: 90." in project.configure("-DFATBIN_ARCHITECTURES=90")


def test_debug_reaches_every_stage(project):
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 90 DEBUG)").build()
    machine, portable = entries(project.file("k.fatbin"))
    assert b".debug_info" in machine.payload and machine.flags & 2 and machine.identifier == "k.cu"
    assert portable.options == "-g --dont-merge-basicblocks --return-at-end"


def test_ptxas_options_are_stored_for_the_jit(project):
    body = "add_fatbin(k SOURCES k.cu ARCHITECTURES 90 PTXAS_OPTIONS -maxrregcount=24 $<1:-O2>)"
    project.define(body).build()
    machine, portable = entries(project.file("k.fatbin"))
    assert b"-maxrregcount 24" in machine.payload
    assert portable.options == "-maxrregcount=24 -O2"


@pytest.mark.parametrize(
    "keywords, codecs",
    [
        ("", ["none", "zstd"]),
        ("COMPRESS none", ["none", "none"]),
        ("COMPRESS speed", ["lz4", "lz4"]),
        ("COMPRESS balance", ["zstd", "zstd"]),
        ("COMPRESS size", ["zstd", "zstd"]),
        ("FATBIN_OPTIONS --compress-all --compress-mode=speed", ["lz4", "lz4"]),
        ("MIN_DRIVER 13.0", ["none", "zstd"]),
    ],
)
def test_compression(project, keywords, codecs):
    project.write("k.ptx", read(ptx()))
    project.define(f"add_fatbin(k SOURCES k.ptx ARCHITECTURES 90 {keywords})").build()
    assert [entry.codec for entry in entries(project.file("k.fatbin"))] == codecs


def test_old_driver_gets_lz4(project):
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES 90 MIN_DRIVER 12.2)")
    project.configure(f"-DFATBIN_NVCC={dependency('cuda-12.9/bin/nvcc')}")
    project.build()
    assert [entry.codec for entry in entries(project.file("k.fatbin"))] == ["none", "lz4"]
    project.edit("CMakeLists.txt", "12.2", "12.2 COMPRESS size")
    assert "Use COMPRESS speed or none" in project.configure_error()


def test_gpus_as_the_tool_reads_them(project):
    project.define("add_fatbin(k SOURCES k.cu ARCHITECTURES SM_80 RTX 4090 h100 9.0+ptx)").build()
    assert slots(project.file("k.fatbin")) == ["cubin 80", "cubin 89", "cubin 90", "ptx 90"]


def test_ptx_as_an_editor_saved_it(project):
    text = "\ufeff// Grüße\n\n".encode() + read(ptx("80")).rstrip()
    project.write("k.ptx", text.replace(b"\n", b"\r\n"))
    project.define("add_fatbin(k SOURCES k.ptx ARCHITECTURES 80-real 90)").build()
    assert only(project.file("k.fatbin"), "cubin 80").payload == read(cubin("80"))
    project.edit("CMakeLists.txt", "80-real", "75-real")
    assert "k.ptx: the PTX targets sm_80, so it cannot serve 75" in project.build_error()


def test_ready_made_cubins_are_just_packed(project):
    for arch in ("80", "90a", "100f"):
        project.write(f"a,{arch}.cubin", read(cubin(arch)))
    project.define("add_fatbin(k SOURCES a,80.cubin a,90a.cubin a,100f.cubin OUTPUT out/é.bin)")
    assert project.actions() == ["k: packing é.bin"]
    assert slots(project.binary / "out/é.bin") == ["cubin 80", "cubin 90a", "cubin 100f"]
    project.write("a,90a.cubin", read(cubin("80")))
    assert "two images for cubin sm_80" in project.build_error()


def test_generated_source(project):
    project.define(
        """add_custom_command(OUTPUT made.cu DEPENDS k.cu
          COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_SOURCE_DIR}/k.cu made.cu)
        add_fatbin(k SOURCES made.cu ARCHITECTURES 90-real)"""
    ).build()
    assert only(project.file("k.fatbin"), "cubin 90").payload == read(cubin())


@pytest.mark.parametrize(
    "arguments, expected",
    [
        ("SOURCES k.cu ARCHS 90", "unknown keyword 'ARCHS'. The keywords are SOURCES,"),
        ("SOURCES k.cu ARCHITECTURES 90 FASTMATH", "unknown keyword 'FASTMATH'"),
        ("k.cu", "unknown keyword 'k.cu'. Put SOURCES before the files"),
        ("SOURCES k.cu SOLID", "unknown keyword 'SOLID'. Give it to embed_fatbin"),
        ("SOURCES k.cu COMPILE_DEFINITIONS N=1 ARCHS 90", "'90' is not a macro"),
        ("ARCHITECTURES 90", "SOURCES needs at least one file"),
        ("SOURCES k.cu COMPRESS", "COMPRESS needs a value"),
        ("SOURCES k.cu COMPRESS best", "Choose from none, speed, balance, size"),
        ("SOURCES k.cu ARCHITECTURES 35", "lacks the architecture 35. Use another toolkit, or"),
        ("SOURCES k.cu ARCHITECTURES 80a", "lacks the architecture 80a"),
        ("SOURCES k.cu ARCHITECTURES hopper", "'hopper' is not an architecture or a GPU"),
        ("SOURCES k.cu ARCHITECTURES native", "needs a GPU, but none was found. Name the GPUs"),
        ("SOURCES k.cu ARCHITECTURES 90-virtual NO_PTX", "leaves no image"),
        ("SOURCES k.cu NO_PTX NO_CUBIN", "leaves no image"),
        ("SOURCES $<1:k.cu>", "SOURCES takes no generator expression"),
        ("SOURCES k.cu LTO DEBUG", "Use LINEINFO in place of DEBUG"),
        ("SOURCES k.cu COMPILE_OPTIONS -rdc=true", "Use RELOCATABLE or LTO"),
        ("SOURCES missing.cu", "'missing.cu' does not exist"),
        ("SOURCES dump.c", "'dump.c' is not a kind of source. SOURCES takes .cu,"),
        ("SOURCES k.cu MIN_DRIVER 550.54", "the driver's CUDA version, such as 12.4"),
        ("SOURCES k.cu ARCHITECTURES 80 90 PTX_ARCHITECTURE 86", "cannot be assembled for 80"),
    ],
)
def test_mistakes_stop_the_configure_step(project, arguments, expected):
    project.env["CUDA_VISIBLE_DEVICES"] = ""
    message = project.define(f"add_fatbin(k {arguments})").configure_error()
    assert "add_fatbin(k): " in message and expected in message


@pytest.mark.parametrize(
    "rest, expected",
    [
        (
            "ARCHITECTURES 90)\nset_property(TARGET k PROPERTY CUDA_ARCHITECTURES 89)",
            "the keyword ARCHITECTURES overrides",
        ),
        ("LINK_LIBRARIES mathz)", "'mathz' in LINK_LIBRARIES is not a target"),
        ("NO_CUBIN OUTPUT k.ptx)", "'k.ptx' will be a fatbin"),
    ],
)
def test_what_would_be_ignored_is_announced(project, rest, expected):
    assert expected in project.define(f"add_fatbin(k SOURCES k.cu {rest}").configure()


def test_macro_that_is_nearly_a_keyword_is_announced(project):
    project.define("add_fatbin(k SOURCES k.cu COMPILE_DEFINITIONS WIDE FASTMATH)")
    message = project.configure()
    assert "'FASTMATH' defines a macro. For the keyword, write FAST_MATH" in message
    assert "WIDE" not in message
    project.edit("CMakeLists.txt", "FASTMATH", "-DFASTMATH -DDEBUG")
    assert "Warning" not in project.configure()


def test_no_variable_is_read_uninitialised(project):
    project.define(
        """add_fatbin(k SOURCES k.cu ARCHITECTURES 90)
        add_executable(app dump.c)
        embed_fatbin(app k)""",
        "C",
    )
    messages = project.configure("--warn-uninitialized", "--check-system-vars", "-Wno-error=dev")
    places = re.findall(r"\(\w+\) at (.+?):\d+ \(\w+\): uninitialized variable", messages)
    # CMake's own modules read some too, and so do the files that it generates for exports.
    assert places and [at for at in places if not re.search(r"/Modules/|Targets\.cmake$", at)] == []


@pytest.mark.parametrize("wrapper", ["script", "ccache"])
def test_nvcc_behind_a_wrapper(project, scratch, wrapper):
    front = write("wrapper/bin/nvcc", f'#!/bin/sh\nexec "{toolkit()}/bin/nvcc" "$@"\n')
    front.chmod(0o755)
    if wrapper == "ccache":
        front.unlink()
        front.symlink_to(program("ccache"))
        project.env = {"CCACHE_DIR": scratch / "cache", "CCACHE_PATH": toolkit() / "bin"}
    project.define(
        """set(FATBIN_ARCHITECTURES 90-real)
        add_fatbin(k SOURCES k.cu)
        add_fatbin(linked SOURCES k.cu LTO LINK_LIBRARIES CUDA::cudadevrt)
        add_fatbin(rtc SOURCES k.cu COMPILER nvrtc)"""
    ).configure(f"-DFATBIN_NVCC={front}")
    commands = project.build("--verbose")
    assert f"--program={front}" in commands and f"--program={toolkit()}/bin/ptxas" in commands
    assert only(project.file("k.fatbin"), "cubin 90").payload == read(cubin())
    assert slots(project.file("linked.fatbin")) == slots(project.file("rtc.fatbin")) == ["cubin 90"]
